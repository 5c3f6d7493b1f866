// What a profile needs to know of a canister's memories, and can find out only before an execution's changes are
// undone.
#pragma once

#include "runtime/profile/record_detail.hpp"
#include "runtime/state/execution_state.hpp"

namespace tally::runtime {

/// It reads only pages that the execution has paid for, and the header of stable memory. No count changes.
MemoryFindings look_at_memories(const ExecutionState& state, const vm::MemoryProfile& uses);

}  // namespace tally::runtime
