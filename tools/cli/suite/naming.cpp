#include "tools/cli/suite/naming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "tools/cli/console/warning.hpp"
#include "tools/cli/suite/module_files.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// Cargo puts a hash into the name that the linker gives a module.
std::string without_ending(const std::string& file) {
  constexpr std::size_t kLongestName = 255;
  static const std::regex kEnding(R"((-[0-9a-f]{16})?\.(wasm|wasm\.gz|wat)$)");
  return std::regex_replace(file.substr(0, kLongestName), kEnding, "");
}

/// The first of the methods that have the lowest rank. Those that a CDK has added come last.
template <typename Rank>
std::string named_by_method(const SuiteCanister& canister, const Rank& rank) {
  const auto chosen = std::ranges::min_element(canister.exports, {}, [&](const std::string& method) {
    return std::pair(method.starts_with('<') || method.starts_with('_'), rank(method));
  });
  return chosen != canister.exports.end() ? "canister with " + *chosen : "canister";
}

}  // namespace

Naming::Naming(const SuiteCalls& calls, bool finds_every_copy) : calls_(calls) {
  auto files = find_module_files(calls, finds_every_copy);
  std::map<std::string_view, int> exporters;
  for (const auto& [label, canister] : calls.canisters) {
    for (const std::string& method : canister.exports) ++exporters[method];
  }
  // Each has a second name, for when several have the same first one.
  std::map<std::string, std::string> second_names;
  std::map<std::string, int> takers;
  for (const auto& [label, canister] : calls.canisters) {
    std::string& name = names_[label];
    std::vector<std::string>& copies = files_[label];
    if (!canister.given_name.empty()) {
      name = second_names[label] = canister.given_name;
    } else if (files.contains(canister.hash)) {
      for (const std::filesystem::path& file : files[canister.hash])
        copies.push_back(printable((file.parent_path() / without_ending(file.filename())).string()));
      name = without_ending(files[canister.hash][0].filename());
      second_names[label] = copies[0];
    } else {
      name = without_ending(canister.module_name);
      if (name.empty()) name = named_by_method(canister, [](const std::string&) { return 0; });
      second_names[label] = named_by_method(canister, [&](const std::string& method) { return exporters[method]; });
    }
    ++takers[name];
  }
  for (auto& [label, name] : names_) {
    name = printable(takers[name] == 1 ? name : second_names[label]);
    std::ranges::replace(name, '.', '_');
  }
}

/// Two files that had one module when they were saved, as a build and a copy of the last release do, go on sharing
/// their rows. Those then have the same calls as before, and the build cannot pass for a new canister.
void Naming::follow(const SavedCanisters& saved) {
  for (auto& [label, name] : names_) {
    const auto has_file = [&, &copies = files_[label]](const auto& canister) {
      return !copies.empty() && canister.second.files.contains(copies[0]);
    };
    const auto namesake = saved.find(name);
    if (namesake != saved.end() && has_file(*namesake)) continue;
    if (const auto found = std::ranges::find_if(saved, has_file); found != saved.end()) name = found->first;
  }
  follow_methods(saved);
}

/// A canister that is new takes the name of a saved one that is gone, if it alone has most of that one's methods.
void Naming::follow_methods(const SavedCanisters& saved) {
  std::set<std::string> added;
  std::set<std::string> present;
  for (const auto& [label, name] : names_) {
    present.insert(name);
    if (!saved.contains(name)) added.insert(label);
  }
  for (const auto& [name, canister] : saved) {
    if (present.contains(name)) continue;
    const auto shared = [&, &methods = canister.methods](const std::string& label) {
      const std::set<std::string>& exports = calls_.canisters.at(label).exports;
      return std::ranges::count_if(exports, [&](const std::string& method) { return methods.contains(method); });
    };
    const auto nearest = std::ranges::max_element(added, {}, shared);
    if (nearest == added.end() || 2 * shared(*nearest) <= std::ssize(canister.methods)) continue;
    if (std::ranges::count(added, shared(*nearest), shared) != 1) continue;
    fmt::print(stderr, "note: '{}' has the methods of the saved '{}', and is compared under that name\n",
               names_[*nearest], printable(name));
    names_[*nearest] = printable(name);
    added.erase(nearest);
  }
}

void Naming::warn_of_namesakes() const {
  std::map<std::string, int> modules;
  for (const auto& [label, name] : names_) ++modules[name];
  for (const auto& [name, count] : modules) {
    if (count == 1) continue;
    warn(
        fmt::format("{} modules share the rows of '{}'. To part them, have their files below the working folder, "
                    "and save the results again",
                    count, name));
  }
}

SavedCanisters Naming::to_save() const {
  SavedCanisters saved;
  for (const auto& [label, name] : names_) {
    saved[name].files.insert(files_.at(label).begin(), files_.at(label).end());
    saved[name].methods.merge(std::set(calls_.canisters.at(label).exports));
  }
  return saved;
}

}  // namespace tally::cli
