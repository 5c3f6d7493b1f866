// What a profiled execution knows beyond MessageRecord::call_tree.
#pragma once

#include <vector>

#include "vm/exec/call_tree.hpp"

namespace tally::runtime {

struct RecordDetail {
  struct Node {
    /// Where the call is in the module's bytes, if segments were counted. It is 0 for an outermost function, for page
    /// charges, and where stacks were joined. After a tail call it lies in the function that gave up its frame.
    u32 call_offset = 0;
    /// Of a node of page charges: the pages that were first accessed, and those that were first written.
    u64 pages_accessed = 0;
    u64 pages_written = 0;
  };
  using Count = vm::ExecutionProfile::Count;
  using HiddenTotal = vm::ExecutionProfile::HiddenTotal;

  /// One for each node of the call tree.
  std::vector<Node> nodes;
  /// By node, and none is zero. They account for exactly a function's `instructions`, unless the execution
  /// ran into its limit, which cuts off what was charged last.
  std::vector<Count> counts;

  /// Whether the tree was too deep or too large for some stacks to be kept apart. A function's total is then the sum
  /// over its outermost nodes, and its entry here if it has one.
  bool has_joined_stacks = false;
  std::vector<HiddenTotal> hidden_totals;
};

}  // namespace tally::runtime
