// The functions with which a module allocates and frees blocks of its heap. A profile follows their calls.
#pragma once

#include "vm/support/integers.hpp"

namespace tally::vm {

/// Each parameter that is named here, and the result of the kinds that give an address, has the memory's index type.
struct AllocatorFunction {
  /// The most that one module may have.
  static constexpr u32 kMost = 32;
  /// An Evaluator reports its two parameters in the same way, from the position after them.
  static constexpr u32 kEvaluatorsPosition = kMost;

  enum class Kind : u8 {
    /// As `malloc`.
    allocate,
    /// As `calloc`: `first` is the number of items.
    allocate_array,
    /// As `posix_memalign`: `first` says where in the memory the block's address goes, and success is 0.
    allocate_into,
    /// For these two, `first` is the block that is given back.
    reallocate,
    free,
  };
  /// The values that a call reports, in the order of their places in CallTree::Cursor::reported_values.
  enum Reported : u8 { kFirst, kSize, kResult, kReportedValues };

  u32 function = 0;
  Kind kind = Kind::allocate;
  /// The numbers of two parameters. A kind that has no use for one ignores it.
  u32 first = 0;
  u32 size = 0;
};

}  // namespace tally::vm
