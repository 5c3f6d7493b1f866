// Counter 1 under Counter1::call_graph, where an execution also counts for each of its outer call contexts.
#pragma once

#include <cassert>
#include <map>

#include "runtime/state/call_context.hpp"
#include "vm/support/shared_map.hpp"

namespace tally::runtime {

/// Adding each execution to its whole chain of outer call contexts would take quadratic time in a deep recursion. So
/// the instructions are only noted as owed to the next one, and move outwards when a count is about to be read.
class CallGraphCounts {
 public:
  using Contexts = SharedMap<u64, CallContext>;

  void add(const Contexts& contexts, CallContext& context, u64 instructions) {
    assert(context.outer < context.id);
    context.instructions += instructions;
    if (context.outer != 0 && contexts.contains(context.outer)) owed_[context.outer] += instructions;
  }

  /// Brings the counts of this call context, and of all later ones, up to date. An inner call context is always later
  /// than its outer one.
  void settle(Contexts& contexts, u64 first_id = 0) {
    while (!owed_.empty() && owed_.rbegin()->first >= first_id) {
      const auto [id, instructions] = *owed_.rbegin();
      owed_.erase(id);
      add(contexts, contexts.edit_at(id), instructions);
    }
  }

 private:
  /// By the id of an open call context: what it, and each one outside it, has yet to count.
  std::map<u64, u64> owed_;
};

}  // namespace tally::runtime
