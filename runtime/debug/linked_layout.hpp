// Where the linker has put a module's stack, its data and the start of what its allocator hands out.
#pragma once

#include <algorithm>
#include <vector>

#include "vm/module/module.hpp"

namespace tally::runtime {

/// Whose flags can change how a module is built.
enum class Toolchain : u8 { unknown, rustc, clang };
Toolchain toolchain_of(const vm::Module& module);

struct LinkedLayout {
  struct Range {
    u64 start = 0;
    u64 end = 0;

    [[nodiscard]] bool overlaps(const Range& other) const {
      return std::max(start, other.start) < std::min(end, other.end);
    }
  };

  LinkedLayout() = default;
  explicit LinkedLayout(const vm::Module& module);

  [[nodiscard]] bool has_stack() const { return stack.end != 0; }
  [[nodiscard]] bool is_stack_first() const { return stack.start == 0; }

  /// Empty unless the module looks like the work of LLVM's linker. It grows downwards.
  Range stack;
  /// With a stack, this is one range that includes the statics that start as zeros. Otherwise it is the data segments.
  std::vector<Range> data;
  /// With a stack, where the allocator's blocks may begin.
  u64 heap_start = 0;
  Toolchain toolchain = Toolchain::unknown;
};

}  // namespace tally::runtime
