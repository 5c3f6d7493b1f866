// What a profiled execution knows beyond MessageRecord::call_tree.
#pragma once

#include <vector>

#include "vm/exec/call_tree.hpp"

namespace tally::runtime {

/// What the memories held when the execution ended.
struct MemoryFindings {
  /// In place of the id of one of the memory manager's virtual memories.
  static constexpr u32 kNoRegion = ~0U;
  static constexpr u32 kManagersHeader = ~0U - 1;

  /// As ExecutionState::heap_number.
  u64 heap = 0;
  /// One for each page that it paid for, or none at all.
  std::vector<u32> regions{};
  /// How deep the stack has been, and where the used part of the page ends in which the heap starts. Each is 0 unless
  /// the execution paid for that page.
  u64 stack_bytes = 0;
  u64 end_of_use = 0;
};

struct RecordDetail {
  struct Node {
    /// Where the call is in the module's bytes, or the access that paid for pages, if segments were counted. It is 0
    /// for an outermost function, for the pages that the System API used, and where stacks were joined. After a tail
    /// call it lies in the function that gave up its frame.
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

  /// Its nodes are those of the call tree, or CallNode::kNoParent where the host had no memory for one.
  vm::MemoryProfile memory;
  MemoryFindings findings;
  /// Whether later executions see its heap.
  bool is_kept = false;
};

}  // namespace tally::runtime
