// The files that a module's DWARF names: their paths, whose they are, and what to call them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "runtime/debug/budget.hpp"
#include "runtime/debug/source_map.hpp"

namespace tally::runtime {

/// Works on names alone, and never looks at the disk.
class SourceFiles {
 public:
  explicit SourceFiles(Budget& budget) : budget_(budget) {}

  /// A unit's main file and folder show where the project was.
  void add_unit(std::string_view unit_folder, std::string_view main_file);
  /// `name` may be relative to `folder`, and that to `unit_folder`. Equal paths give the same file.
  const SourceFile* add(std::string_view unit_folder, std::string_view folder, std::string_view name,
                        const std::optional<Md5>& md5 = {});
  /// Fills in each file's `label` and `is_own`, which depend on all the units and files.
  void finish();

 private:
  struct Place {
    /// Where the label starts in the path.
    std::size_t label;
    bool is_own;
  };

  [[nodiscard]] Place place_of(std::string_view path) const;

  Budget& budget_;
  /// Both kinds end with a slash, unless they are empty.
  std::set<std::string, std::less<>> unit_folders_;
  /// The units' folders that hold their main files, and are not a library's.
  std::set<std::string, std::less<>> project_folders_;
  std::map<std::string, SourceFile> files_;
};

}  // namespace tally::runtime
