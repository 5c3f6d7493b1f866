// Runs steps by computed goto. Frames are explicit, so neither calls nor pauses use the native stack.
#include <algorithm>
#include <new>

#include "vm/bulk.hpp"
#include "vm/call_tree.hpp"
#include "vm/interpreter/steps.hpp"
#include "vm/meanings/bits.hpp"
#include "vm/meanings/computation.hpp"
#include "vm/meanings/vector.hpp"

#define TALLY_INLINE [[gnu::always_inline]] inline

namespace tally::vm::interpreter {
namespace {

using meaning::read;
using meaning::write;

/// Slots grow up from the start of the execution's stack, and frames down from its end.
struct Frame {
  /// Of the caller. Null for the outermost frame.
  const Step* resume_at;
  u8* slots;
  CallTree::Node* profiled_caller;
  u32 function;
  /// The nominal size of this frame and of those that called it.
  u32 stack_bytes;
};

/// Lives at the start of the execution's stack, so it outlasts a pause.
struct alignas(Value) Machine {
  Execution& execution;
  const Program& program;
  const Step* step = nullptr;
  u8* slots = nullptr;
  Frame* frame = nullptr;
  /// The function to enter first, until it has been.
  std::optional<u32> entering;
  std::size_t results = 0;
  Trap trap = Trap::none;

  [[nodiscard]] Frame* no_frame() const {
    return reinterpret_cast<Frame*>(execution.stack() + Execution::kStackBytes) - 1;
  }
  [[nodiscard]] const Step* start_of(u32 function) const {
    return &program.steps[program.starts[function - execution.instance().module().imported_functions]];
  }
};

template <typename Data>
TALLY_INLINE Data data_of(const Step* step) {
  return read<Data>(&step[1].a);
}

TALLY_INLINE const Step* target_of(const Step* step) {
  return reinterpret_cast<const Step*>(reinterpret_cast<const u8*>(step) + step->to);
}

template <Form kForm>
TALLY_INLINE u64 first(const Step* step, const u8* slots, u64 accumulator) {
  return kForm == acc_slot || kForm == acc_imm ? accumulator : read<u64>(slots + step->a);
}

template <Form kForm>
TALLY_INLINE u64 second(const Step* step, const u8* slots, u64 accumulator) {
  return kForm == slot_acc ? accumulator : kForm >= slot_imm ? read<u64>(&step->b) : read<u64>(slots + step->b);
}

template <typename Result, typename A>
TALLY_INLINE Result apply(Result (*function)(A), u64 a, u64 /*b*/) {
  return function(read<A>(&a));
}
template <typename Result, typename A, typename B>
TALLY_INLINE Result apply(Result (*function)(A, B), u64 a, u64 b) {
  return function(read<A>(&a), read<B>(&b));
}

/// An instruction of one operand has the forms of an immediate second one.
constexpr bool has_form(Op op, Form form) {
  return static_cast<u16>(op) < kVectorOps && (info(op).operand_count == 2 || form >= slot_imm);
}

template <auto kMeaning, Form kForm>
TALLY_INLINE Trap scalar(const Step* step, u8* slots, u64& accumulator) {
  const auto value = apply(kMeaning, first<kForm>(step, slots, accumulator), second<kForm>(step, slots, accumulator));
  if constexpr (meaning::kMayTrap<std::remove_const_t<decltype(value)>>) {
    if (value.trap != Trap::none) [[unlikely]]
      return value.trap;
    accumulator = meaning::widen(value.value);
  } else {
    accumulator = meaning::widen(value);
  }
  write(slots + step->to, accumulator);
  return Trap::none;
}

TALLY_INLINE bool is_outside(const u8* base, u64 index, u64 offset, u64& end) {
  return __builtin_expect(__builtin_add_overflow(index, offset, &end) || end > read<u64>(base + layout::kSize), 0);
}

template <Form kForm, typename Result, typename Stored>
TALLY_INLINE Trap load(Result (*function)(Stored), const Step* step, u8* slots, u64& accumulator, const u8* base) {
  u64 end = 0;
  if (is_outside(base, first<kForm>(step, slots, accumulator), read<u64>(&step->b), end))
    return Trap::memory_out_of_bounds;
  const auto value = meaning::widen(function(read<Stored>(base + end - sizeof(Stored))));
  if constexpr (sizeof value == sizeof accumulator) accumulator = value;
  write(slots + step->to, value);
  return Trap::none;
}

/// Barriers of the fast stores charge nothing, so the counter need not be in the meter.
[[gnu::noinline, gnu::cold]] Trap before_write(Execution& execution, u64 address, u64 bytes) noexcept {
  return execution.guarded([&] {
    execution.write(address, bytes);
    return Trap::none;
  });
}

template <Form kForm, typename Stored, typename A>
TALLY_INLINE Trap store(Stored (*function)(A), const Step* step, u8* slots, u64 accumulator, u8* base,
                        Machine* machine) {
  u64 end = 0;
  if (is_outside(base, first<kForm>(step, slots, accumulator), step->to, end)) return Trap::memory_out_of_bounds;
  const u64 address = end - sizeof(Stored);
  if (!layout::may_store(base, address, sizeof(Stored))) [[unlikely]] {
    if (const Trap trap = before_write(machine->execution, address, sizeof(Stored)); trap != Trap::none) return trap;
  }
  if constexpr (sizeof(Stored) == sizeof(Value)) {
    write(base + address, read<Value>(slots + step->b));
  } else {
    write(base + address, apply(function, second<kForm>(step, slots, accumulator), 0));
  }
  return Trap::none;
}

template <Op kOp, auto kMeaning, Form kForm>
TALLY_INLINE Trap scalar_access(const Step* step, u8* slots, u64& accumulator, u8* base, Machine* machine) {
  if constexpr (!has_form(kOp, kForm)) {
    return Trap::none;
  } else if constexpr (info(kOp).result != 0) {
    return load<kForm>(kMeaning, step, slots, accumulator, base);
  } else {
    return store<kForm>(kMeaning, step, slots, accumulator, base, machine);
  }
}

Trap access(Execution& execution, const Step* step, u8* slots) noexcept {
  const auto instr = data_of<Instr>(step);
  const OpInfo& op = info(instr.op);
  const u64 address = read<u64>(slots + step->a) + instr.value;
  if (address < instr.value || !execution.memory().contains(address, op.access_bytes()))
    return Trap::memory_out_of_bounds;
  return execution.guarded([&] {
    const Computation compute = computation_of(instr.op);
    if (op.result == 0)
      return compute(execution.write(address, op.access_bytes()).data(), slots + step->b, &instr.lane, nullptr);
    return compute(slots + step->to, execution.read(address, op.access_bytes()).data(), slots + step->b, &instr.lane);
  });
}

// Each handler ends in a jump of its own, which the processor predicts apart from the others.
#define NEXT(steps) goto*(step += (steps))->handler
#define CHECKED(outcome, steps)                                       \
  if (const Trap trap = (outcome); trap != Trap::none) [[unlikely]] { \
    machine->trap = trap;                                             \
    goto trapped;                                                     \
  }                                                                   \
  NEXT(steps);
/// For what may read or charge the counter.
#define WITH_METER(outcome, steps)               \
  machine->execution.meter().left = left;        \
  machine->trap = (outcome);                     \
  left = machine->execution.meter().left;        \
  if (machine->trap != Trap::none) goto trapped; \
  NEXT(steps);
/// Only a branch back to a loop's head tests the counter.
#define TAKE_BRANCH()                                          \
  {                                                            \
    const Step* branch = std::exchange(step, target_of(step)); \
    left -= branch->charge;                                    \
    if (left < 0 && branch->to <= 0) [[unlikely]]              \
      goto exhausted;                                          \
    NEXT(0);                                                   \
  }
#define EACH_FORM(X, name) X(name, slot_slot) X(name, acc_slot) X(name, slot_acc) X(name, slot_imm) X(name, acc_imm)

/// Without a machine, it only lists its handlers.
[[gnu::flatten]] Status run(Machine* machine, Handlers* listing) noexcept {
  // clang-format off
  if (machine == nullptr) {
#define X(name) listing->name = &&name;
    TALLY_BASIC_STEPS(X)
#undef X
#define LIST(name, form) \
    if constexpr (has_form(Op::name, form)) listing->scalar[static_cast<u16>(Op::name)][form] = &&name##_##form;
#define X(name, ...) EACH_FORM(LIST, name)
    TALLY_SCALAR_OPS(X) TALLY_LOAD_OPS(X) TALLY_STORE_OPS(X)
#undef LIST
#define LIST(name, form) listing->branch[static_cast<u16>(Op::name)][form] = &&branch_##name##_##form;
    TALLY_BRANCH_TESTS(X)
#undef LIST
#undef X
    return Status::finished;
  }

  const Step* step = machine->step;
  u8* slots = machine->slots;
  u64 accumulator = 0;
  i64 left = machine->execution.meter().left;
  u8* const base = machine->execution.memory().base();
  // The call that is being made. The accumulator holds the function's index.
  const Step* callee = nullptr;
  u8* arguments = slots;
  if (!machine->entering) NEXT(0);
  accumulator = *std::exchange(machine->entering, std::nullopt);
  callee = machine->start_of(accumulator);
  goto enter;

#define HANDLER(name, form) \
  name##_##form: __attribute__((unused)); \
  if constexpr (has_form(Op::name, form)) { CHECKED((scalar<meaning::name, form>(step, slots, accumulator)), 1) }
#define X(name, ...) EACH_FORM(HANDLER, name)
  TALLY_SCALAR_OPS(X)
#undef HANDLER
#define HANDLER(name, form) \
  name##_##form: __attribute__((unused)); \
  if constexpr (has_form(Op::name, form)) { \
    CHECKED((scalar_access<Op::name, meaning::name, form>(step, slots, accumulator, base, machine)), 1) \
  }
  TALLY_LOAD_OPS(X) TALLY_STORE_OPS(X)
#undef HANDLER
#define HANDLER(name, form) \
  branch_##name##_##form: \
  if (apply(meaning::name, first<form>(step, slots, accumulator), \
            form >= slot_imm ? i64{static_cast<i32>(step->b)} : second<form>(step, slots, accumulator)) != 0) TAKE_BRANCH() \
  NEXT(1);
  TALLY_BRANCH_TESTS(X)
#undef HANDLER
#undef X

unreachable:
  CHECKED(Trap::unreachable, 1)
debit:
  left -= static_cast<i64>(step->wide());
  NEXT(1);
test:
  left -= step++->charge;
  if (left < 0) goto exhausted;
  NEXT(0);
table:
  step += 1 + std::min<u64>(read<u64>(slots + step->a), step->b);
  TAKE_BRANCH()
jump:
  TAKE_BRANCH()
copy:
  write(slots + step->to, read<u64>(slots + step->a));
  NEXT(1);
copy_vector:
  write(slots + step->to, read<Value>(slots + step->a));
  NEXT(1);
constant:
  write(slots + step->to, read<u64>(&step->b));
  NEXT(1);
vector_constant:
  write(slots + step->to, data_of<Value>(step));
  NEXT(2);
select: {
  const u64 mask = read<u64>(slots + step->charge) != 0 ? ~u64{0} : 0;
  write(slots + step->to, accumulator = (read<u64>(slots + step->a) & mask) | (read<u64>(slots + step->b) & ~mask));
  NEXT(1);
}
select_vector:
  write(slots + step->to, read<Value>(slots + (read<u64>(slots + step->charge) != 0 ? step->a : step->b)));
  NEXT(1);
global_get:
  write(slots + step->to, accumulator = machine->execution.instance().global(step->b).low);
  NEXT(1);
global_set:
  machine->execution.instance().global(step->b).low = read<u64>(slots + step->a);
  NEXT(1);
vector_global_get:
  write(slots + step->to, machine->execution.instance().global(step->b));
  NEXT(1);
vector_global_set:
  machine->execution.instance().global(step->b) = read<Value>(slots + step->a);
  NEXT(1);
compute: {
  const auto operand = [&](u32 slot) { return slot != ~0U ? static_cast<const void*>(slots + slot) : &step[1].a; };
  const auto computation = reinterpret_cast<Computation>(const_cast<void*>(step[1].handler));
  computation(slots + step->to, slots + step->a, operand(step->b), operand(step->charge));
  NEXT(2);
}
vector_load:
  CHECKED(load<slot_imm>(meaning::same<Value>, step, slots, accumulator, base), 1)
vector_store:
  CHECKED(store<slot_slot>(meaning::same<Value>, step, slots, accumulator, base, machine), 1)
access:
  WITH_METER(interpreter::access(machine->execution, step, slots), 2)
bulk:
  left -= step->charge;
  WITH_METER(run_bulk(machine->execution, data_of<Instr>(step), reinterpret_cast<Value*>(slots + step->a)), 2)
  // clang-format on

call:
  left -= step->charge;
  callee = target_of(step);
  arguments = slots + step->a;
  accumulator = step++->b;
enter : {
  Frame* frame = machine->frame;
  const u32 stack_bytes = frame->stack_bytes + callee->to;
  if (stack_bytes > limits::kStackBytes) [[unlikely]] {
    machine->trap = Trap::stack_overflow;
    goto unwind;
  }
  *(machine->frame = --frame) = {step, slots, nullptr, static_cast<u32>(accumulator), stack_bytes};
  if (CallTree* profile = machine->execution.profile()) [[unlikely]]
    frame->profiled_caller = profile->enter(accumulator, left);
  slots = arguments;
  for (u32 slot = callee->a; slot < callee->b; slot += sizeof(Value)) {
    write(slots + slot, Value{});
    // Keeps the loop from becoming a call of memset, which is slow for the few locals that most functions have.
    asm volatile("");
  }
  step = callee + 1;
  left -= callee->charge;
  if (left < 0) goto exhausted;
  NEXT(0);
}

call_indirect : {
  const Table& table = machine->execution.instance().table(0);
  const u64 index = read<u64>(slots + step->b);
  if (index >= table.size() || table.owner() != &machine->execution.instance()) goto call_slowly;
  const Table::Entry& entry = table.entries()[index];
  if (entry.type != data_of<Instr>(step).index || entry.code == nullptr) goto call_slowly;
  left -= step->charge;
  callee = static_cast<const Step*>(entry.code);
  arguments = slots + step->a;
  accumulator = entry.function;
  step += 2;
  goto enter;
}

call_slowly : {
  Execution& execution = machine->execution;
  Instance& instance = execution.instance();
  const auto instr = data_of<Instr>(step);
  left -= step->charge;
  Callee target{&instance, instr.index};
  if (info(instr.op).immediate == Immediate::indirect) {
    machine->trap = instance.resolve(instr.value, read<u64>(slots + step->b), instr.index, target);
    if (machine->trap != Trap::none) goto unwind;
  }
  arguments = slots + step->a;
  step += 2;
  if (instr.op == Op::return_call || instr.op == Op::return_call_indirect) {
    std::memmove(slots, arguments, sizeof(Value) * target.instance->module().type_of(target.function).params.size());
    const Frame* frame = machine->frame++;
    if (CallTree* profile = execution.profile()) profile->leave(frame->profiled_caller, left);
    arguments = std::exchange(slots, frame->slots);
    step = frame->resume_at;
  }
  if (target.instance == &instance && target.function >= instance.module().imported_functions) {
    callee = machine->start_of(accumulator = target.function);
    goto enter;
  }
  auto* values = reinterpret_cast<Value*>(arguments);
  execution.meter().left = left;
  machine->trap = target.instance == &instance ? execution.call_import(target.function, values)
                                               : execution.call_foreign(target, values);
  left = execution.meter().left;
  if (machine->trap != Trap::none) goto unwind;
  if (step == nullptr) goto finished;
  NEXT(0);
}

return_many:
  for (u32 slot = 0; slot < step->b * sizeof(Value); slot += sizeof(Value))
    write(slots + slot, read<Value>(slots + step->a + slot));
  goto leave;
return_one:
  write(slots, read<u64>(slots + step->a));
leave : {
  const Frame* frame = machine->frame++;
  left -= step->charge;
  if (CallTree* profile = machine->execution.profile()) [[unlikely]]
    profile->leave(frame->profiled_caller, left);
  slots = frame->slots;
  step = frame->resume_at;
  if (step != nullptr) NEXT(0);
}
finished:
  machine->execution.meter().left = left;
  std::copy_n(reinterpret_cast<const Value*>(machine + 1), machine->results, machine->execution.values());
  return Status::finished;

exhausted:
  if (machine->execution.instance().code().options().metering == Metering::none) NEXT(0);
  // A price too large for a branch or a call to carry is still to be debited, and tested then.
  if (step->handler == &&debit && step[1].handler == &&test) NEXT(0);
  machine->execution.meter().left = left;
  machine->step = step;
  machine->slots = slots;
  machine->trap = machine->execution.end_slice();
  if (machine->trap == Trap::none) return Status::paused;
  goto unwind;

trapped:
  left -= machine->program.pending[step - machine->program.steps.data()];
unwind:
  machine->execution.meter().left = left;
  machine->execution.set_trap(machine->trap);
  for (const Frame* frame = machine->frame;
       frame != machine->no_frame() && machine->execution.add_frame(frame->function);)
    ++frame;
  return Status::trapped;
}

}  // namespace

const Handlers& handlers() {
  static const Handlers kHandlers = [] {
    Handlers listing;
    run(nullptr, &listing);
    return listing;
  }();
  return kHandlers;
}

Status start(Execution& execution, const Program& program, u32 function) noexcept {
  const FuncType& type = execution.instance().module().type_of(function);
  auto* machine = new (execution.stack())
      Machine{.execution = execution, .program = program, .entering = function, .results = type.results.size()};
  machine->slots = reinterpret_cast<u8*>(machine + 1);
  *(machine->frame = machine->no_frame()) = {};
  std::copy_n(execution.values(), type.params.size(), reinterpret_cast<Value*>(machine->slots));
  return run(machine, nullptr);
}

Status resume(Execution& execution) noexcept {
  return run(std::launder(reinterpret_cast<Machine*>(execution.stack())), nullptr);
}

}  // namespace tally::vm::interpreter
