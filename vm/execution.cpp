#include "vm/execution.hpp"

#include <xmmintrin.h>

#include <algorithm>

#include "vm/call_tree.hpp"
#include "vm/thread.hpp"

namespace tally::vm {
namespace {

/// Deep stacks keep their pages while they wait in the pool, so it stays small.
constexpr std::size_t kSpareStacks = 4;

/// An embedder's thread may round otherwise, or flush denormals to zero, and WebAssembly does neither.
class StandardFloats {
 public:
  StandardFloats() {
    if (!is_standard()) _mm_setcsr(_MM_MASK_MASK);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (!is_standard()) _mm_setcsr(before_);
  }

 private:
  [[nodiscard]] bool is_standard() const { return (before_ & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK; }

  unsigned before_ = _mm_getcsr();
};

}  // namespace

template <typename Step>
Status Execution::run(Step step) {
  Thread& thread = Thread::current();
  if (thread.depth() == limits::kNestedExecutions) {
    trap_ = Trap::stack_overflow;
    return Status::trapped;
  }
  if (stack_.data() == nullptr) {
    if (thread.spare_stacks_.empty()) {
      Mapping stack(kStackGuardBytes + kStackBytes);
      stack.protect(kStackGuardBytes, kStackBytes, Mapping::Access::read_write);
      stack_ = std::move(stack);
    } else {
      stack_ = std::move(thread.spare_stacks_.back());
      thread.spare_stacks_.pop_back();
    }
  }

  Status status{};
  {
    const Thread::Frame frame(thread, *this);
    const StandardFloats floats;
    if (profile() != nullptr) profile()->start_slice(meter_.left);
    status = step();
    if (profile() != nullptr) profile()->end_slice(meter_.left);
  }
  if (status == Status::paused) return status;
  if (thread.spare_stacks_.size() < kSpareStacks) thread.spare_stacks_.push_back(std::move(stack_));
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
  return status;
}

Status Execution::call(u32 function, std::span<Value> values) {
  const Code& code = instance_.code();
  if (code.options().profile != (profile() != nullptr))
    throw Error("only code compiled to profile runs with a call tree");
  values_ = values.data();
  trap_ = Trap::none;
  backtrace_.clear();
  return run([&] {
    if (function >= code.module().imported_functions) return code.start(*this, function);
    trap_ = call_import(function, values_);
    return trap_ == Trap::none ? Status::finished : Status::trapped;
  });
}

Status Execution::resume(u64 slice) {
  meter_.start_slice(slice);
  return run([&] { return instance_.code().resume(*this); });
}

void Execution::charge_pages(u64 instructions) { debit_pages(instructions, CallTree::kPageCharges); }

void Execution::charge_host_pages(u64 instructions) { debit_pages(instructions, CallTree::kHostPageCharges); }

void Execution::debit_pages(u64 instructions, u32 frame) {
  CallTree::Node* caller = profile() != nullptr ? profile()->enter(frame, meter_.left) : nullptr;
  meter_.left -= static_cast<i64>(instructions);
  page_charges_ += instructions;
  if (caller != nullptr) profile()->leave(caller, meter_.left);
}

void Execution::charge_first_uses(Memory::FirstUses uses) {
  const CostModel& costs = instance_.code().costs();
  const u64 price =
      uses.accessed * costs.first_access + (options_.charges_writes ? uses.written * costs.first_write : 0);
  if (price != 0) charge_pages(price);
}

Trap Execution::call_import(u32 function, Value* values) noexcept {
  CallTree::Node* caller = profile() != nullptr ? profile()->enter(function, meter_.left) : nullptr;
  const Extern& import = instance_.imported_function(function);
  const HostFunction* host = std::get_if<HostFunction>(&import);
  const Trap trap = host != nullptr ? guarded([&] { return (*host)(*this, values); })
                                    : call_foreign(*std::get_if<Callee>(&import), values);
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

bool Execution::add_frame(u32 function) noexcept {
  const Trap failed = guarded([&] {
    backtrace_.push_back(function);
    return Trap::none;
  });
  return failed == Trap::none && backtrace_.size() < kBacktraceFrames;
}

}  // namespace tally::vm
