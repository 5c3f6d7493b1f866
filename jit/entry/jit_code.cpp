#include "jit/entry/jit_code.hpp"

#include <sched.h>
#include <ucontext.h>

#include "vm/exec/thread.hpp"

namespace tally::jit {
namespace {

using vm::Execution;
using vm::Status;

/// What an execution needs between `start` and `resume`. It lies at the low end of the execution's stack, far beneath
/// the limit for frames.
struct RunState {
  /// Null while the code runs or is calling the host.
  SavedRegisters* paused;
  u32 function;
  /// No frame on the stack is of an earlier generation of code.
  u32 generation;
};

RunState& run_state_of(const Execution& execution) { return *reinterpret_cast<RunState*>(execution.stack()); }
u8* top_of(const Execution& execution) { return execution.stack() + Execution::kStackBytes; }

/// The bit of a page fault's error code that says that code was being fetched.
constexpr greg_t kInstructionFetch = 0x10;
/// About how much machine code and tables a byte of a real canister's code comes to, over the part that runs.
constexpr std::size_t kExpectedGrowth = 4;

}  // namespace

std::size_t JitCode::size_in_bytes() const {
  const vm::Section* code = module().find_section(vm::SectionId::code);
  return std::max(translation_.size_in_bytes(), code != nullptr ? kExpectedGrowth * code->contents.size() : 0);
}

void JitCode::compile_all() const {
  translation_.compile_all({.tracking = options().tracking.value_or(vm::Tracking::barriers)});
}

bool JitCode::can_use_protection() const {
  return Optimisations(options().disabled_optimisations).has(Optimisation::page_protection);
}

/// Starting is resuming, from registers that hold the arguments and "return" to the function.
Status JitCode::start(Execution& execution, u32 function) const noexcept {
  const u8** return_address = reinterpret_cast<const u8**>(top_of(execution)) - 1;
  *return_address = translation_.space().at(translation_.stubs().finish);
  SavedRegisters* saved = reinterpret_cast<SavedRegisters*>(return_address) - 1;
  const u32 generation = translation_.generation();
  const u64 began = ticks();
  const vm::Trap trap = execution.guarded([&] {
    saved->return_address = translation_.code_of(function, {.tracking = execution.tracking()});
    return vm::Trap::none;
  });
  if (trap != vm::Trap::none) {
    execution.set_trap(trap);
    return Status::trapped;
  }
  pass_values(module().type_of(function).params, execution.values(), *saved, execution.memory().base());
  run_state_of(execution) = {saved, function, generation};
  const Status status = run(execution);
  translation_.add_running(ticks() - began);
  return status;
}

/// A long call would otherwise stay in the code that it started in, which may be code that counts.
Status JitCode::resume(Execution& execution) const noexcept {
  RunState& state = run_state_of(execution);
  const u64 began = ticks();
  if (const u32 generation = translation_.generation(); std::exchange(state.generation, generation) != generation) {
    const vm::Trap trap = execution.guarded([&] {
      walk_stack(&state.paused->return_address, [&](const u8** slot, const Translation::Place& place) {
        *slot = translation_.latest_address(place);
        return true;
      });
      return vm::Trap::none;
    });
    if (trap != vm::Trap::none) {
      execution.set_trap(trap);
      return Status::trapped;
    }
  }
  const Status status = run(execution);
  translation_.add_running(ticks() - began);
  return status;
}

Status JitCode::run(Execution& execution) const noexcept {
  RunState& state = run_state_of(execution);
  Context& context = Context::of(execution);
  // An execution further out may be using the same memory.
  const Context outer = context;
  ContextCounter counter(context.counter);
  context.execution = &execution;
  context.meter_left = &execution.meter().left;
  context.stack_limit = top_of(execution) - vm::limits::kStackBytes;
  context.inlining_limit = context.stack_limit + kMostInlinedBytes;
  context.globals = execution.instance().globals();
  context.cursor = execution.profile() != nullptr ? &execution.profile()->cursor() : nullptr;
  if (context.cursor != nullptr) {
    context.counts = context.cursor->current->counts;
    context.cursor->call_number = 0;
  }
  context.counter_interface = &counter;
  refresh_table(execution);
  vm::Thread::current().innermost()->on_fault = on_fault;

  SavedRegisters* const saved = std::exchange(state.paused, nullptr);
  assert(saved != nullptr);
  const Exit exit = enter(saved, execution.memory().base());
  context = outer;
  if (exit.trap != vm::Trap::none && exit.trap != kPause) return unwind(execution, exit);
  state.paused = reinterpret_cast<SavedRegisters*>(exit.stack);
  if (exit.trap == kPause) return Status::paused;
  take_values(module().type_of(state.function).results, execution.values(), *state.paused, execution.memory().base());
  return Status::finished;
}

/// The sanitizer would look for a C++ function's type in front of the code.
__attribute__((no_sanitize("undefined"))) Exit JitCode::enter(SavedRegisters* saved, u8* base) const {
  return reinterpret_cast<Enter>(translation_.space().at(translation_.stubs().enter))(saved, base);
}

/// Calls `visit(slot, place)` for each function's frame, from the one whose address is in `slot` outwards, for as long
/// as it returns true.
template <typename Visit>
void JitCode::walk_stack(const u8** slot, Visit visit) const {
  const CodeSpace& space = translation_.space();
  const Stubs& stubs = translation_.stubs();
  // A stub that calls a service has no frame.
  if (*slot != space.at(stubs.finish) && *slot < space.at(stubs.placement.end())) ++slot;
  while (*slot != space.at(stubs.finish)) {
    const Translation::Place place = translation_.place_of(*slot);
    if (!visit(slot, place)) return;
    const std::size_t frame_slots = place.site->frame_bytes / sizeof *slot;
    slot += frame_slots;
  }
}

Status JitCode::unwind(Execution& execution, const Exit& exit) const noexcept {
  execution.set_trap(exit.trap);
  const auto add_frames = [&](const u8** /*slot*/, const Translation::Place& place) {
    // Nothing is pending across a call, so this adds only what the innermost function owed.
    execution.meter().left -= place.site->pending;
    return translation_.add_frames(place, execution);
  };
  execution.guarded([&] {
    walk_stack(reinterpret_cast<const u8**>(exit.stack), add_frames);
    return vm::Trap::none;
  });
  return Status::trapped;
}

u32 JitCode::offset_of_access(const Execution& execution) const {
  u32 offset = 0;
  walk_stack(Context::of(execution).return_address, [&](const u8** /*slot*/, const Translation::Place& place) {
    offset = translation_.offset_of(place);
    return false;
  });
  return offset;
}

void JitCode::change_tracking(Execution& execution) const {
  SavedRegisters* paused = run_state_of(execution).paused;
  const u8** innermost = paused != nullptr ? &paused->return_address : Context::of(execution).return_address;
  walk_stack(innermost, [&](const u8** slot, const Translation::Place& place) {
    *slot = translation_.address_under(execution.tracking(), place);
    return true;
  });
}

u64 JitCode::stack_in_use(const Execution& execution) const {
  const SavedRegisters* paused = run_state_of(execution).paused;
  assert(paused != nullptr);
  return top_of(execution) - reinterpret_cast<const u8*>(&paused->return_address);
}

/// Makes a fault in the memory look like a call of the service that deals with it, outside the signal handler.
bool JitCode::on_fault(Execution& execution, const void* address, void* context) {
  const Translation& translation = of(execution).translation_;
  auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* instruction = reinterpret_cast<const u8*>(registers[REG_RIP]);
  if (!translation.space().contains(instruction)) return false;
  if ((registers[REG_ERR] & kInstructionFetch) != 0) {
    // Another thread is adding code to this page.
    sched_yield();
    return true;
  }
  const u64 offset = reinterpret_cast<u64>(address) - reinterpret_cast<u64>(execution.memory().base());
  if (offset >= vm::layout::kStatedBytes) return false;
  registers[REG_RSP] -= sizeof instruction;
  *reinterpret_cast<const u8**>(registers[REG_RSP]) = instruction + kAccessSiteOffset;
  registers[REG_RIP] = reinterpret_cast<greg_t>(translation.space().at(translation.stubs().of(Service::fault)));
  return true;
}

}  // namespace tally::jit
