// The sums and orders that every report of a profile needs.
#pragma once

#include <string>
#include <vector>

#include "runtime/profile/stacks.hpp"

namespace tally::profile {

struct Totals {
  explicit Totals(const Stacks& stacks);

  /// For each node, its instructions and those of all beneath it.
  std::vector<u64> nodes;

  struct Visit {
    u32 node = 0;
    u32 depth = 0;
  };
  /// All nodes from the root on, each followed by its subtree, the heaviest child first.
  std::vector<Visit> depth_first;
};

/// For each node, the baseline's node whose stack has the same names, or kNone.
std::vector<u32> matching_nodes(const Stacks& stacks, const Stacks& baseline);

/// The names of the functions that a program defines and never ran, sorted and each once. A name is left out if code of
/// that name has run: another copy of a generic function, or the same function where it was inlined.
std::vector<std::string> never_ran(const Stacks& stacks, u32 program);

/// For each frame, the number of its line whose cost differs most from the baseline's, or 0.
std::vector<u32> changed_lines(const Stacks& stacks, const Stacks& baseline);

}  // namespace tally::profile
