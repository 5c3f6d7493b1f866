// The sums and orders that every report of a profile needs.
#pragma once

#include <string>
#include <vector>

#include "runtime/profile/stacks.hpp"

namespace tally::profile {

struct FrameTotals {
  u64 self = 0;
  u64 total = 0;
  u64 calls = 0;
  u64 heap_growth = 0;
  u64 stable_growth = 0;
  /// The page charges directly beneath it, or beneath a System API function that it called, and what they were for.
  u64 page_instructions = 0;
  u64 pages_accessed = 0;
  u64 pages_written = 0;
};

struct Totals {
  explicit Totals(const Stacks& stacks);

  /// For each node, its instructions and those of all beneath it.
  std::vector<u64> nodes;
  /// For each frame. A call's `self` covers its functions and callbacks, and its `total` its callees as well.
  /// These are exact even where stacks were joined, so a `total` can be more than the frame's nodes show.
  std::vector<FrameTotals> frames;

  struct Visit {
    u32 node = 0;
    u32 depth = 0;
  };
  /// All nodes from the root on, each followed by its subtree, the heaviest child first.
  std::vector<Visit> depth_first;
};

/// For each node, the baseline's node whose stack has the same names, or kNone.
std::vector<u32> matching_nodes(const Stacks& stacks, const Stacks& baseline);

/// The sorted names of the functions that a program defines and never ran.
std::vector<std::string> never_ran(const Program& program);

/// Zero for a whole of zero.
inline double percent(u64 part, u64 whole) {
  return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace tally::profile
