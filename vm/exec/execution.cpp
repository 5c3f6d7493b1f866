#include "vm/exec/execution.hpp"

#include <algorithm>

#include "vm/exec/call_tree.hpp"
#include "vm/exec/thread.hpp"
#include "vm/support/platform.hpp"

namespace tally::vm {
namespace {

/// Deep stacks keep their pages while they wait in the pool, so it stays small.
constexpr std::size_t kSpareStacks = 4;

}  // namespace

void Execution::take_stack(Thread& thread) {
  if (!thread.spare_stacks_.empty()) {
    stack_ = std::move(thread.spare_stacks_.back());
    thread.spare_stacks_.pop_back();
    return;
  }
  Mapping stack(kStackGuardBytes + kStackBytes);
  stack.protect(kStackGuardBytes, kStackBytes, Mapping::Access::read_write);
  stack_ = std::move(stack);
}

/// Starts the function, or resumes if there is none.
Status Execution::run(std::optional<u32> function) {
  Thread& thread = Thread::current();
  if (thread.depth() == limits::kNestedExecutions) {
    trap_ = Trap::stack_overflow;
    return Status::trapped;
  }
  if (stack_.data() == nullptr) take_stack(thread);
  if (memory_.hides_pages()) memory_.prepare_hidden_pages(Thread::handles_faults());
  // An outer execution may have protected this memory's pages. This one starts with barriers, and expects them open.
  for (const Thread::Frame* outer = thread.innermost(); outer != nullptr; outer = outer->outer()) {
    if (&outer->execution().memory_ == &memory_) outer->execution().return_to_barriers();
  }

  Status status{};
  {
    const Thread::Frame frame(thread, *this);
    const platform::StandardFloats floats;
    status = run_periods(function);
  }
  if (status == Status::paused) return status;
  memory_.end_watch();
  if (thread.spare_stacks_.size() < kSpareStacks) thread.spare_stacks_.push_back(std::move(stack_));
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
  return status;
}

/// To get control back at the end of a period, it withholds the rest of the slice from the engine. The engine then
/// pauses as it would at the slice's end, and is resumed at once.
Status Execution::run_periods(std::optional<u32> function) {
  if (function) {
    start_tracking();
  } else {
    follow_memory();
  }
  if (!adapts_) return run_engine(function, 0);
  for (;; function.reset()) {
    if (meter_.used() - period_start_ >= options_.tracking_period) review_tracking();
    const auto rest_of_period = static_cast<i64>(period_start_ + options_.tracking_period - meter_.used());
    const Status status = run_engine(function, std::max<i64>(meter_.left - rest_of_period, 0));
    if (status != Status::paused && estimate_.instructions != 0) {
      end_period();
      instance_.tracking_policy().finish(entry_, tracking_, period_, estimate_);
    }
    if (status != Status::paused || meter_.left < 0) return status;
  }
}

Status Execution::run_engine(std::optional<u32> function, i64 withheld) {
  const Code& code = instance_.code();
  meter_.left -= withheld;
  meter_.reserve += withheld;
  if (profile() != nullptr && function && code.options().watched.hides(*function))
    profile()->enter_anyway(*function, 0, 0);
  if (profile() != nullptr) profile()->start_slice(meter_.left);
  Status status{};
  if (!function) {
    status = code.resume(*this);
  } else if (*function >= code.module().imported_functions) {
    status = code.start(*this, *function);
  } else {
    trap_ = call_import(*function, values_);
    status = trap_ == Trap::none ? Status::finished : Status::trapped;
  }
  if (profile() != nullptr) profile()->end_slice(meter_.left);
  meter_.left += withheld;
  meter_.reserve -= withheld;
  return status;
}

Status Execution::call(u32 function, std::span<Value> values) {
  const Code& code = instance_.code();
  if (code.options().profile != (profile() != nullptr))
    throw Error("only code compiled to profile runs with a call tree");
  if (profile() != nullptr) profile()->start(code);
  values_ = values.data();
  trap_ = Trap::none;
  backtrace_.clear();
  tracking_ = Tracking::barriers;
  adapts_ = false;
  entry_ = function;
  may_protect_ = function >= code.module().imported_functions && code.can_use_protection();
  return run(function);
}

Status Execution::resume(u64 slice) {
  meter_.start_slice(slice);
  return run(std::nullopt);
}

void Execution::start_tracking() {
  const CompileOptions& code = instance_.code().options();
  if (!may_protect_ || !code.tracked().stores) return;
  // Unmetered code never gives control back, so it takes the way that a long execution would end up with.
  if (code.tracking || code.metering == Metering::none) {
    const Tracking fixed = code.tracking.value_or(Tracking::protection);
    if (fixed == Tracking::barriers || !Thread::handles_faults()) return;
    memory_.start_watch(code.tracked());
    if (memory_.is_watching()) tracking_ = fixed;
    return;
  }
  adapts_ = true;
  period_began_.reset();
  start_period();
  estimate_ = {};
}

void Execution::start_period() {
  period_ = {};
  period_start_ = meter_.used();
  earlier_page_charges_ = page_charges_;
}

void Execution::end_period() {
  const u64 charged = meter_.used() - period_start_;
  period_.instructions = charged - std::min(charged, page_charges_ - earlier_page_charges_);
  const auto now = std::chrono::steady_clock::now();
  period_.nanoseconds = std::chrono::nanoseconds(now - period_began_.value_or(now)).count();
  period_began_ = now;
  period_.compiled_bytes = instance_.code().compiled_bytes();
}

/// Ends a period, and moves the paused execution to whichever tracking is chosen for the next.
void Execution::review_tracking() {
  end_period();
  period_.stack_bytes = instance_.code().stack_in_use(*this);
  const Tracking chosen = options_.choose_tracking != nullptr
                              ? options_.choose_tracking(*this)
                              : instance_.tracking_policy().choose(entry_, tracking_, period_, memory_, estimate_);
  start_period();
  if (chosen == Tracking::barriers || (tracking_ == Tracking::barriers && !Thread::handles_faults())) {
    return return_to_barriers();
  }
  if (tracking_ == Tracking::protection) return;
  memory_.start_watch(instance_.code().options().tracked());
  if (!memory_.is_watching()) return;
  tracking_ = Tracking::protection;
  instance_.code().change_tracking(*this);
}

void Execution::return_to_barriers() {
  if (tracking_ == Tracking::barriers) return;
  memory_.end_watch();
  tracking_ = Tracking::barriers;
  instance_.code().change_tracking(*this);
}

void Execution::before_read(u64 address, u64 bytes) {
  const Memory::FirstUses uses = memory_.before_read(address, bytes);
  period_.first_loaded += uses.accessed;
  charge_first_uses(address, bytes, uses);
  follow_memory();
}

void Execution::before_write(u64 address, u64 bytes) {
  const Memory::FirstUses uses = memory_.before_write(address, bytes);
  period_.first_written += uses.written;
  period_.first_overwritten += uses.overwritten;
  period_.bytes_logged += uses.bytes_logged;
  ++period_.slow_stores;
  charge_first_uses(address, bytes, uses);
  follow_memory();
}

std::optional<u64> Execution::grow_memory(u64 pages) {
  const std::optional<u64> old_pages = memory_.grow(pages);
  follow_memory();
  return old_pages;
}

void Execution::charge_pages(const PageCharge& charge) {
  if (profile() != nullptr) {
    const Code& code = instance_.code();
    const bool has_site = code.options().counts_segments && !is_in_import_;
    profile()->charge_pages(charge, has_site ? code.offset_of_access(*this) : 0, code.costs().first_write);
  }
  meter_.left -= static_cast<i64>(charge.instructions);
  page_charges_ += charge.instructions;
}

inline void Execution::charge_first_uses(u64 address, u64 bytes, const Memory::FirstUses& uses) {
  if (uses.accessed == 0 && uses.written == 0) return;
  const CostModel& costs = instance_.code().costs();
  const u64 written = options_.charges_writes ? uses.written : 0;
  const u64 price = uses.accessed * costs.first_access + written * costs.first_write;
  if (price != 0) charge_pages({address, bytes, false, price, uses.accessed, written});
}

Trap Execution::call_import_slowly(u32 function, Value* values) noexcept {
  CallTree::Node* caller = profile() != nullptr ? profile()->enter(function, 0, meter_.left) : nullptr;
  const Extern& import = instance_.imported_function(function);
  const HostFunction* host = std::get_if<HostFunction>(&import);
  is_in_import_ = true;
  const Trap trap = host != nullptr ? call_host(*host, values) : call_foreign(*std::get_if<Callee>(&import), values);
  is_in_import_ = false;
  if (caller != nullptr) profile()->leave(caller, meter_.left);
  return trap;
}

Trap Execution::call_foreign(Callee callee, Value* values) noexcept {
  return guarded([&] {
    const FuncType& type = callee.instance->module().type_of(callee.function);
    // The other module's functions have no place in this one's profile: its work shows as the caller's.
    const auto own_tree = callee.instance->code().options().profile ? std::make_unique<CallTree>() : nullptr;
    ExecutionOptions options = options_;
    options.profile = own_tree.get();
    // The native frames between the two executions cannot be set aside, so the slice is stretched to cover the call.
    const i64 reserve = meter_.reserve;
    meter_.start_slice(Meter::kUnlimited);
    Execution inner(*callee.instance, meter_, options);
    inner.call(callee.function, {values, std::max(type.params.size(), type.results.size())});
    meter_.left += meter_.reserve - reserve;
    meter_.reserve = reserve;
    return inner.trap();
  });
}

bool Execution::add_frame(BacktraceFrame frame) noexcept {
  const Trap failed = guarded([&] {
    backtrace_.push_back(frame);
    return Trap::none;
  });
  return failed == Trap::none && backtrace_.size() < kBacktraceFrames;
}

}  // namespace tally::vm
