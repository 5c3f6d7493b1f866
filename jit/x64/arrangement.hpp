// Orders the pieces of a function's code so that its usual paths run straight through.
#pragma once

#include <vector>

#include "vm/support/integers.hpp"

namespace tally::jit {

/// A way from the end of one piece of code to the start of another, and how often it was taken.
struct Flow {
  /// When two are taken equally often, the earlier kind has the first claim to need no jump.
  enum class Kind : u8 {
    /// Nothing may come between the two pieces, however seldom they run.
    inseparable,
    /// Making the two neighbours saves a whole instruction.
    unconditional,
    /// The two ways out of a conditional jump.
    not_taken,
    taken,
  };

  u32 from;
  u32 to;
  u64 count;
  Kind kind;
};

/// Gives the pieces' numbers in their new order, which starts with piece 0. `runs` says how often each one ran.
std::vector<u32> arrange(const std::vector<u64>& runs, std::vector<Flow> flows);

}  // namespace tally::jit
