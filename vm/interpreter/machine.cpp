// All that the dispatch loop leaves undone, so that it need call almost nothing and can keep its state in registers.
#include "vm/interpreter/machine.hpp"

#include <algorithm>
#include <cassert>
#include <new>

#include "vm/exec/bulk.hpp"

namespace tally::vm::interpreter {
namespace {

using meaning::read;

Value* first_slot(Machine& machine) { return reinterpret_cast<Value*>(&machine + 1); }

Machine& machine_of(const Execution& execution) { return *std::launder(reinterpret_cast<Machine*>(execution.stack())); }

u32 offset_of(const Machine& machine, u32 function, const Step* step) {
  const Code& code = machine.execution.instance().code();
  const ThreadedCode& threaded = machine.threaded;
  const Step* head = &threaded.steps[threaded.starts[function - code.module().imported_functions]];
  return threaded.offsets->find(code.module(), code.options(), function, step - head);
}

/// Stands for the host that called the outermost function.
Frame* no_frame(const Execution& execution) {
  return reinterpret_cast<Frame*>(execution.stack() + Execution::kStackBytes) - 1;
}

class Driver {
 public:
  explicit Driver(Machine& machine) : machine_(machine), execution_(machine.execution), at_(machine.position) {
    at_.left = execution_.meter().left;
  }

  Status run(Outcome outcome) {
    for (;;) {
      switch (outcome) {
        case Outcome::next:
        case Outcome::jumped: outcome = dispatch(machine_); break;
        case Outcome::slow_load: outcome = prepare_access(at_.step->b, false); break;
        case Outcome::slow_store: outcome = prepare_access(at_.step->to, true); break;
        case Outcome::slow_step:
          if (facts().kind == Kind::finish) return finish();
          outcome = slow_step();
          break;
        case Outcome::exhausted:
          if (ends_slice()) return end_slice();
          outcome = Outcome::next;
          break;
        case Outcome::trapped:
          at_.left -= facts().pending;
          return unwind(after_failed_tail_call_ != nullptr ? after_failed_tail_call_ : at_.step + 1);
      }
    }
  }

  Outcome call_function(u32 function, u8* arguments, const Step* resume_at) {
    const ThreadedCode& threaded = machine_.threaded;
    const u32 defined = function - execution_.instance().module().imported_functions;
    const Step* callee = &threaded.steps[threaded.starts[defined]];
    const i64 left_at_call = at_.left;
    const Outcome outcome = enter(at_, machine_, {callee, function, arguments, resume_at});
    if (CallTree* profile = execution_.profile(); profile != nullptr && outcome != Outcome::trapped)
      at_.frame->profiled_caller = profile->enter(function, threaded.probes[defined], left_at_call);
    return outcome;
  }

 private:
  [[nodiscard]] const StepFacts& facts() const {
    return machine_.threaded.facts[at_.step - machine_.threaded.steps.data()];
  }

  Outcome fail(Trap trap) {
    machine_.trap = trap;
    return Outcome::trapped;
  }

  /// For what may read or charge the counter. Goes on at `next` unless it traps.
  template <typename Action>
  Outcome with_meter(const Step* next, Action action) {
    execution_.meter().left = at_.left;
    const Trap trap = action();
    at_.left = execution_.meter().left;
    if (trap != Trap::none) return fail(trap);
    at_.step = next;
    return Outcome::next;
  }

  /// Tells the memory, which charges for new pages, and then has the step run again. Such a charge is not tested, so
  /// what is pending can stay so.
  Outcome prepare_access(u64 offset, bool is_store) {
    const u64 bytes = facts().access_bytes;
    const u64 address = read<u64>(at_.slots + at_.step->a) + offset;
    if (address < offset || !execution_.memory().contains(address, bytes)) return fail(Trap::memory_out_of_bounds);
    return with_meter(at_.step, [&] {
      return execution_.guarded([&] {
        if (is_store) {
          execution_.write(address, bytes);
          assert(layout::may_store(execution_.memory().base(), address, bytes));
        } else {
          execution_.read(address, bytes);
          assert(layout::may_load(execution_.memory().base(), address, bytes));
        }
        return Trap::none;
      });
    });
  }

  Outcome slow_step() {
    const Step* step = at_.step;
    at_.left -= step->charge;
    switch (facts().kind) {
      case Kind::bulk:
        return with_meter(step + 2, [&] {
          return run_bulk(execution_, data_of<Instr>(step), reinterpret_cast<Value*>(at_.slots + step->a));
        });
      case Kind::leave_profile: execution_.profile()->leave(at_.frame->profiled_caller, at_.left); break;
      case Kind::count_segment: ++execution_.profile()->current().counts[step->b]; break;
      case Kind::count_length: execution_.profile()->current().counts[step->b] += read<u64>(at_.slots + step->a); break;
      case Kind::count_deduction:
        execution_.profile()->current().counts[step->b] -= read<u64>(at_.slots + step->a);
        break;
      case Kind::note_call_site: execution_.profile()->cursor().site = step->b; break;
      case Kind::note_reported_value:
        execution_.profile()->cursor().reported_values[step->b] = read<u64>(at_.slots + step->a);
        break;
      case Kind::note_reported_call:
        execution_.profile()->note_reported_call(step->b, execution_.memory(), at_.left);
        break;
      case Kind::count_visit: ++execution_.instance().code().options().feedback->visits[step->b]; break;
      default: return call();
    }
    ++at_.step;
    return Outcome::next;
  }

  Outcome call() {
    const Step* step = at_.step;
    assert(facts().kind == Kind::call_slowly || facts().kind == Kind::call_indirect);
    Instance& instance = execution_.instance();
    const auto instr = data_of<Instr>(step);
    Callee target{&instance, instr.index};
    if (info(instr.op).immediate == Immediate::indirect) {
      const Trap trap = instance.resolve(instr.value, read<u64>(at_.slots + step->b), instr.index, target);
      if (trap != Trap::none) return fail(trap);
    }
    u8* arguments = at_.slots + step->a;
    const Step* resume_at = step + 2;
    const bool is_tail = instr.op == Op::return_call || instr.op == Op::return_call_indirect;
    if (is_tail) {
      std::memmove(at_.slots, arguments, kSlotBytes * target.instance->module().type_of(target.function).params.size());
      const Frame* frame = at_.frame;
      ++at_.frame;
      if (CallTree* profile = execution_.profile()) profile->leave(frame->profiled_caller, at_.left);
      arguments = std::exchange(at_.slots, frame->slots);
      resume_at = frame->resume_at;
    }
    const Outcome outcome = call(target, arguments, resume_at);
    if (is_tail && outcome == Outcome::trapped) after_failed_tail_call_ = resume_at;
    return outcome;
  }

  Outcome call(const Callee& target, u8* arguments, const Step* resume_at) {
    const Instance& instance = execution_.instance();
    const bool is_own = target.instance == &instance;
    if (is_own && target.function >= instance.module().imported_functions)
      return call_function(target.function, arguments, resume_at);
    auto* values = reinterpret_cast<Value*>(arguments);
    const Outcome outcome = with_meter(resume_at, [&] {
      return is_own ? execution_.call_import(target.function, values) : execution_.call_foreign(target, values);
    });
    at_.integer_accumulator = values[0].low;
    return outcome;
  }

  [[nodiscard]] bool ends_slice() const {
    if (execution_.instance().code().options().metering == Metering::none) return false;
    // A price too large for a branch or a call to carry is still to be debited, and tested then.
    const StepFacts* here = &facts();
    return here[0].kind != Kind::debit || here[1].kind != Kind::test;
  }

  Status end_slice() {
    execution_.meter().left = at_.left;
    machine_.trap = execution_.end_slice();
    return machine_.trap == Trap::none ? Status::paused : unwind(at_.step);
  }

  Status finish() {
    execution_.meter().left = at_.left;
    std::copy_n(first_slot(machine_), machine_.results, execution_.values());
    return Status::finished;
  }

  /// The innermost function stopped at the step before `next`. Where the counter ran out, that is the loop's test or
  /// the function's head.
  Status unwind(const Step* next) {
    execution_.meter().left = at_.left;
    execution_.set_trap(machine_.trap);
    execution_.guarded([&] {
      for (const Frame* frame = at_.frame; frame != no_frame(execution_); ++frame) {
        if (!execution_.add_frame({frame->function, offset_of(machine_, frame->function, next - 1)})) break;
        next = frame->resume_at;
      }
      return Trap::none;
    });
    return Status::trapped;
  }

  Machine& machine_;
  Execution& execution_;
  Position& at_;
  /// A tail call that traps has given up its frame, so the backtrace starts in the caller, which would go on here.
  const Step* after_failed_tail_call_ = nullptr;
};

}  // namespace

Status start(Execution& execution, const ThreadedCode& threaded, u32 function) noexcept {
  Instance& instance = execution.instance();
  const FuncType& type = instance.module().type_of(function);
  const bool has_own_table = !instance.module().tables.empty() && instance.table(0).owner() == &instance;
  Machine& machine = *new (execution.stack()) Machine{
      execution, threaded, instance.globals(), has_own_table ? &instance.table(0) : nullptr, type.results.size()};
  std::copy_n(execution.values(), type.params.size(), first_slot(machine));
  Position& at = machine.position;
  at = {threaded.steps.data(), reinterpret_cast<u8*>(first_slot(machine)), no_frame(execution)};
  *at.frame = {};
  Driver driver(machine);
  return driver.run(driver.call_function(function, at.slots, at.step));
}

Status resume(Execution& execution) noexcept { return Driver(machine_of(execution)).run(Outcome::next); }

u32 offset_of_step(const Execution& execution) {
  const Machine& machine = machine_of(execution);
  return offset_of(machine, machine.position.frame->function, machine.position.step);
}

}  // namespace tally::vm::interpreter
