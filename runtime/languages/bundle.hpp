// The JavaScript that esbuild has bundled into a module: its files, and what its functions are called.
//
// esbuild puts a comment with the file's path before each file's code, and indents regularly. A function is known by
// the offset at which its text begins.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "runtime/languages/language.hpp"

namespace tally::runtime {

class Bundle {
 public:
  /// The text outlasts it. It may be any bytes.
  explicit Bundle(std::string_view text);

  /// The function that begins with `source`, has `bytes` in all, and is said to be at that line and column. Both count
  /// from 1, and the column may be 0. Nothing if the text there is another.
  [[nodiscard]] std::optional<u32> find(std::string_view source, u32 bytes, u32 line, u32 column) const;

  /// Such as `burn`, `Cart.total`, `outer.inner`, or `outer.(anonymous+3)` for one that is three lines into `outer`.
  /// The next in that line is `outer.(anonymous+3#2)`.
  [[nodiscard]] std::string name_of(u32 offset) const;
  [[nodiscard]] bool is_own(u32 offset) const { return section_of(offset).original != nullptr; }
  /// These two are as Language's.
  [[nodiscard]] EvaluatedPlace place_of(u32 offset) const;
  [[nodiscard]] u32 line_in_original(u32 offset, std::string_view original) const;

 private:
  /// The code of one file.
  struct Section {
    u32 start = 0;
    u32 end = 0;
    /// Null for a library's.
    const SourceFile* original = nullptr;
  };

  void add_section(u32 start, std::string_view path);
  [[nodiscard]] const Section& section_of(u32 offset) const;
  /// These count lines from 0.
  [[nodiscard]] u32 line_of(u32 offset) const;
  [[nodiscard]] std::string_view line_text(u32 line) const;
  /// The function's own name, and the offset at which it is declared. The name is empty if it has none.
  [[nodiscard]] std::pair<std::string, u32> declared_name(u32 offset) const;

  /// The names around a line, outermost first, and the line of the innermost. `start` is the line's own part to look
  /// at.
  [[nodiscard]] std::pair<std::vector<std::string>, u32> scopes_of(u32 line, std::string_view start) const;

  std::string_view text_;
  std::vector<u32> line_starts_{0};
  std::vector<Section> sections_{Section{}};
  std::deque<SourceFile> originals_;
  /// The bundle as the user's file and as a library's. The first has only the user's lines, and the others blank.
  SourceFile own_file_{.path = "main.js", .label = "main.js", .is_own = true};
  SourceFile library_file_{.path = "main.js (libraries)", .label = "main.js (libraries)"};
};

}  // namespace tally::runtime
