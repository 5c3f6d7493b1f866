// The state of an interpreted execution. Frames are explicit, so neither calls nor pauses use the native stack.
#pragma once

#include "vm/exec/call_tree.hpp"
#include "vm/exec/execution.hpp"
#include "vm/exec/meanings/bits.hpp"
#include "vm/interpreter/steps.hpp"

#define TALLY_INLINE [[gnu::always_inline]] inline

namespace tally::vm::interpreter {

/// Slots grow up from the start of the execution's stack, and frames down from its end.
struct Frame {
  /// Where the caller goes on, and where its slots are.
  const Step* resume_at;
  u8* slots;
  /// Set only while profiling.
  CallTree::Node* profiled_caller;
  u32 function;
  /// The nominal size of this frame and of those that called it.
  u32 stack_bytes;
};

/// Where the execution has got to. The dispatch loop keeps a copy in registers.
struct Position {
  const Step* step = nullptr;
  u8* slots = nullptr;
  Frame* frame = nullptr;
  /// The counter.
  i64 left = 0;
  u64 integer_accumulator = 0;
  float float_accumulator = 0;
  double double_accumulator = 0;
  Value vector_accumulator{};
};

/// Why a step does not simply lead to the next. All but the first two end the dispatch loop.
enum class Outcome : u8 {
  next,
  jumped,
  /// The step is still to be done, and needs more than the dispatch loop has.
  slow_step,
  /// The step is a load or a store that is out of bounds, or that the memory has to hear of first.
  slow_load,
  slow_store,
  /// A test found the counter below zero. The step is the one to go on with.
  exhausted,
  trapped,
};

/// Lives at the start of the execution's stack, so it outlasts a pause. The slots follow it.
struct alignas(kSlotBytes) Machine {
  Execution& execution;
  const ThreadedCode& threaded;
  Value* const* globals;
  /// Table 0, if the instance has one of its own.
  const Table* table;
  std::size_t results;
  Position position{};
  Trap trap = Trap::none;
};

/// Runs steps until one has another outcome than `next` or `jumped`.
Outcome dispatch(Machine& machine) noexcept;

Status start(Execution& execution, const ThreadedCode& threaded, u32 function) noexcept;
Status resume(Execution& execution) noexcept;
/// Where the step that is in its slow path lies in the module's bytes.
u32 offset_of_step(const Execution& execution);

/// The data of a step that has some, which lies in the step after it.
template <typename Data>
TALLY_INLINE Data data_of(const Step* step) {
  return meaning::read<Data>(&step[1].a);
}

/// A call, as the dispatch loop and the slow path both make it.
struct Call {
  /// The callee's head.
  const Step* callee;
  u32 function;
  u8* arguments;
  const Step* resume_at;
};

/// Pushes the callee's frame and debits its first segment. `at` is a Position, or the registers that stand for one.
template <typename At>
TALLY_INLINE Outcome enter(At& at, Machine& machine, const Call& call) {
  const u32 stack_bytes = at.frame->stack_bytes + call.callee->to;
  if (stack_bytes > limits::kStackBytes) [[unlikely]] {
    machine.trap = Trap::stack_overflow;
    return Outcome::trapped;
  }
  --at.frame;
  at.frame->resume_at = call.resume_at;
  at.frame->slots = at.slots;
  at.frame->function = call.function;
  at.frame->stack_bytes = stack_bytes;
  at.slots = call.arguments;
  at.step = call.callee + 1;
  at.left -= call.callee->charge;
  if (at.left < 0) [[unlikely]]
    return Outcome::exhausted;
  return Outcome::jumped;
}

}  // namespace tally::vm::interpreter
