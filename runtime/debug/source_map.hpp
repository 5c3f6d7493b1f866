// From a place in a module's code to lines of source, by its DWARF.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/debug/addresses.hpp"
#include "runtime/debug/landmarks.hpp"
#include "vm/module/module.hpp"

namespace tally::runtime {

struct DebugLimits;

using Md5 = std::array<u8, 16>;

struct SourceFile {
  /// As the module has it, joined with the folder that it was compiled in, without "." and "..". Safe to print.
  std::string path;
  /// Short and safe to print, such as "src/lib.rs" or "alloc/src/vec/mod.rs". No two files have the same.
  std::string label;
  /// Whether it is the user's own, and not a library's or the toolchain's.
  bool is_own = false;
  /// Of its contents when it was compiled. DWARF 4 has none.
  std::optional<Md5> md5{};
  /// They are added as the code that names the file is looked up.
  std::shared_ptr<Landmarks> landmarks = std::make_shared<Landmarks>();
  /// For a language that is evaluated: the file's own text if the module holds that, or else what was made from it.
  std::shared_ptr<const std::string> embedded_text{};
  std::string_view compiled_text{};
};

/// One function's part in an instruction. What it points to lasts as long as the map.
struct SourceFrame {
  /// Demangled, and safe to print. Empty for the outermost frame, which is the module's own function.
  std::string_view inlined_function;
  /// Where the instruction is, in the innermost frame; in the others, where the next was inlined. Null and 0 if
  /// unknown.
  const SourceFile* file = nullptr;
  u32 line = 0;
};

/// It reads the debug information as it is asked, and any thread may ask. Nothing here throws for bad information.
class SourceMap {
 public:
  /// Reads nothing. The module outlasts the map.
  explicit SourceMap(const vm::Module& module);
  SourceMap(const vm::Module& module, const DebugLimits& limits);
  /// For a module whose DWARF is in a copy of it.
  SourceMap(const vm::Module& module, std::shared_ptr<const vm::Module> debug_file);
  ~SourceMap();

  /// Whether the module has DWARF at all.
  static bool has_lines(const vm::Module& module);

  /// The frames at an offset in the module's bytes, outermost first. There is always at least one.
  /// The answer is the same for all offsets from there up to `*end`.
  [[nodiscard]] std::vector<SourceFrame> frames_at(u32 offset, u64* end = nullptr) const;
  /// Those of the units that have the user's code or none, in the order of their addresses.
  [[nodiscard]] const std::vector<Static>& statics() const;
  /// Why some or all of what has been asked for has no lines: the information is damaged, or too large.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  class Reader;
  std::shared_ptr<const vm::Module> debug_file_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace tally::runtime
