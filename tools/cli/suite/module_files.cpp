#include "tools/cli/suite/module_files.hpp"

#include <algorithm>

#include "runtime/crypto/hashes.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

class ModuleSearch {
 public:
  explicit ModuleSearch(const SuiteCalls& calls) {
    for (const auto& [label, canister] : calls.canisters) {
      if (!canister.given_name.empty()) continue;
      hashes_.insert(canister.hash);
      sizes_.insert(canister.module_bytes);
    }
  }

  /// Level by level and in order, so that of several copies the same one is always the first.
  std::map<std::string, std::vector<fs::path>> run(bool every_copy) && {
    constexpr int kLevels = 8;
    constexpr std::size_t kWidestLevel = 50'000;
    std::set<fs::path> level{"."};
    for (int depth = 0; depth < kLevels && level.size() <= kWidestLevel; ++depth) {
      if (hashes_.empty() || (!every_copy && found_.size() == hashes_.size())) break;
      level = search(level);
    }
    return std::move(found_);
  }

 private:
  /// Gives the folders of the next level.
  std::set<fs::path> search(const std::set<fs::path>& folders) {
    std::set<fs::path> next;
    std::set<fs::path> files;
    for (const fs::path& folder : folders) {
      std::error_code unreadable;
      for (fs::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable)) {
        const std::string name = entry->path().filename();
        if (may_be_wanted(name, *entry)) {
          files.insert(*entry);
        } else if (name != ".git" && name != "node_modules" && leads_on(*entry)) {
          next.insert(*entry);
        }
      }
    }
    for (const fs::path& file : files) look_at(file);
    return next;
  }

  /// A build's folder may be a link to elsewhere. One that leads back into the search, or above it, is not followed.
  [[nodiscard]] bool leads_on(const fs::directory_entry& entry) const {
    std::error_code gone;
    if (!entry.is_directory(gone)) return false;
    if (!entry.is_symlink(gone)) return true;
    const fs::path target = fs::canonical(entry, gone);
    const auto is_within = [](const fs::path& inner, const fs::path& outer) {
      return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
    };
    return !gone && !is_within(target, top_) && !is_within(top_, target) &&
           !is_within(fs::canonical(entry.path().parent_path(), gone), target);
  }

  [[nodiscard]] bool may_be_wanted(std::string_view name, const fs::directory_entry& entry) const {
    std::error_code gone;
    if (name.ends_with(".wasm")) return sizes_.contains(entry.file_size(gone));
    return (name.ends_with(".wasm.gz") || name.ends_with(".wat")) && entry.is_regular_file(gone);
  }

  void look_at(const fs::path& file) try {
    const std::string hash = to_hex(runtime::sha256(bytes_of(read_file(file))));
    if (hashes_.contains(hash)) found_[hash].push_back(file.lexically_normal());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The suite could not have read it either.
  }

  const fs::path top_ = fs::current_path();
  std::set<std::string> hashes_;
  std::set<std::uintmax_t> sizes_;
  std::map<std::string, std::vector<fs::path>> found_;
};

}  // namespace

std::map<std::string, std::vector<fs::path>> find_module_files(const SuiteCalls& calls, bool every_copy) {
  return ModuleSearch(calls).run(every_copy);
}

}  // namespace tally::cli
