#include "tools/cli/suite/naming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "runtime/crypto/hashes.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// Finds the files that modules were read from, by their hashes.
class ModuleFiles {
 public:
  explicit ModuleFiles(const SuiteCalls& calls) {
    for (const auto& [label, canister] : calls.canisters) {
      if (!canister.given_name.empty()) continue;
      wanted_.insert(canister.hash);
      sizes_.insert(canister.module_bytes);
    }
    // Level by level and in order, so that of several copies the same one is always found.
    constexpr int kDeepest = 8;
    std::vector<fs::path> level{"."};
    for (int depth = 0; depth < kDeepest && !wanted_.empty(); ++depth) level = search(level);
  }

  /// Empty if there is none.
  [[nodiscard]] fs::path file_of(const std::string& hash) const { return found_.contains(hash) ? found_.at(hash) : ""; }

 private:
  /// Gives the folders of the next level.
  std::vector<fs::path> search(const std::vector<fs::path>& folders) {
    std::vector<fs::path> next;
    std::set<fs::path> files;
    for (const fs::path& folder : folders) {
      std::error_code unreadable;
      for (fs::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable)) {
        const std::string name = entry->path().filename();
        std::error_code gone;
        if (may_be_wanted(name, *entry)) {
          files.insert(*entry);
        } else if (name != ".git" && name != "node_modules" && !entry->is_symlink(gone) && entry->is_directory(gone)) {
          next.push_back(*entry);
        }
      }
    }
    for (const fs::path& file : files) look_at(file);
    return next;
  }

  [[nodiscard]] bool may_be_wanted(std::string_view name, const fs::directory_entry& entry) const {
    std::error_code gone;
    if (name.ends_with(".wasm")) return sizes_.contains(entry.file_size(gone));
    return (name.ends_with(".wasm.gz") || name.ends_with(".wat")) && entry.is_regular_file(gone);
  }

  void look_at(const fs::path& file) try {
    if (wanted_.empty()) return;
    const std::string hash = to_hex(runtime::sha256(bytes_of(read_file(file))));
    if (wanted_.erase(hash) != 0) found_[hash] = file.lexically_normal();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The suite could not have read it either.
  }

  std::set<std::string> wanted_;
  std::set<std::uintmax_t> sizes_;
  std::map<std::string, fs::path> found_;
};

/// Cargo puts a hash into the name that the linker gives a module.
std::string without_ending(const std::string& file) {
  constexpr std::size_t kLongestName = 200;
  static const std::regex kEnding(R"((-[0-9a-f]{16})?\.(wasm|wasm\.gz|wat)$)");
  return std::regex_replace(file.substr(0, kLongestName), kEnding, "");
}

/// The first of its methods that the fewest other modules have.
std::string named_by_method(const SuiteCanister& canister, const std::map<std::string_view, int>& exporters) {
  const auto rarest = std::ranges::min_element(canister.exports, {}, [&](const std::string& method) {
    return std::pair(method.starts_with('<'), exporters.at(method));
  });
  return rarest != canister.exports.end() ? "canister with " + *rarest : "canister";
}

std::size_t methods_in_common(const std::set<std::string>& saved, const SuiteCanister& canister) {
  return std::ranges::count_if(saved, [&](const std::string& method) { return canister.calls.contains(method); });
}

}  // namespace

CanisterNames name_canisters(const SuiteCalls& calls) {
  const ModuleFiles files(calls);
  std::map<std::string_view, int> exporters;
  for (const auto& [label, canister] : calls.canisters) {
    for (const std::string& method : canister.exports) ++exporters[method];
  }
  // Each has a short name, and a longer one for when several have the same short one.
  std::map<std::string, std::pair<std::string, std::string>> choices;
  std::map<std::string, int> takers;
  for (const auto& [label, canister] : calls.canisters) {
    const fs::path file = files.file_of(canister.hash);
    const std::string by_method = named_by_method(canister, exporters);
    auto& [name, longer] = choices[label];
    if (!canister.given_name.empty()) {
      name = longer = canister.given_name;
    } else if (!file.empty()) {
      name = without_ending(file.filename());
      longer = file.parent_path() / name;
    } else {
      name = canister.module_name.empty() ? by_method : without_ending(canister.module_name);
      longer = by_method;
    }
    ++takers[name];
  }
  CanisterNames names;
  for (const auto& [label, choice] : choices) {
    std::string& name = names[label] = printable(takers[choice.first] == 1 ? choice.first : choice.second);
    std::ranges::replace(name, '.', '_');
  }
  return names;
}

void take_saved_names(CanisterNames& names, const SuiteCalls& calls, const Results& saved) {
  std::map<std::string, std::set<std::string>> gone;
  for (const auto& [row, result] : saved.benches) {
    const std::size_t dot = row.find('.');
    if (dot == std::string::npos) continue;
    std::set<std::string>& methods = gone[row.substr(0, dot)];
    // Every canister is installed.
    if (row[dot + 1] != '[') methods.insert(row.substr(dot + 1));
  }
  std::set<std::string> added;
  for (const auto& [label, name] : names) {
    if (!gone.contains(name)) added.insert(label);
  }
  for (const auto& [label, name] : names) gone.erase(name);

  for (const auto& [name, methods] : gone) {
    const auto shared = [&, &methods = methods](const std::string& label) {
      return methods_in_common(methods, calls.canisters.at(label));
    };
    const auto nearest = std::ranges::max_element(added, {}, shared);
    if (nearest == added.end() || 2 * shared(*nearest) <= methods.size()) continue;
    if (std::ranges::count(added, shared(*nearest), shared) != 1) continue;
    fmt::print(stderr, "note: '{}' has the methods of the saved '{}', and is compared under that name\n",
               names[*nearest], printable(name));
    names[*nearest] = name;
    added.erase(nearest);
  }
}

}  // namespace tally::cli
