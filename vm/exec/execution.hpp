// One call into an instance, from its entry to its end, across any pauses.
#pragma once

#include <chrono>
#include <exception>
#include <span>
#include <vector>

#include "vm/exec/instance.hpp"
#include "vm/exec/memory_uses.hpp"
#include "vm/metering/meter.hpp"

namespace tally::vm {

class CallTree;
class Thread;

struct ExecutionOptions {
  /// For host functions to find; the virtual machine does not look at it.
  void* host = nullptr;
  /// Required by code that was compiled to profile.
  CallTree* profile = nullptr;
  /// Whether a page's first write is charged, where the cost model has a price for it.
  bool charges_writes = true;
  /// Growing the memory past this many bytes traps.
  u64 memory_limit = ~u64{0};
  /// The instructions between two choices of a tracking and, for tests, what chooses in place of the instance's policy.
  u64 tracking_period = 1'000'000;
  Tracking (*choose_tracking)(const Execution&) = nullptr;
  /// Hears that the memory has grown by so many bytes, and may answer with a trap. It must not throw.
  Trap (*on_growth)(Execution&, u64 bytes) = nullptr;
};

/// A function that was running at a trap. Every engine gives the same.
struct BacktraceFrame {
  u32 function = 0;
  /// In the module's bytes: the instruction that trapped or made the call. A tested charge that reaches the limit has
  /// the offset of the first instruction of its function or loop.
  u32 offset = 0;
};

/// Neither commits nor rolls back: that is for its owner to decide. Destroying a paused execution cancels it.
class Execution {
 public:
  static constexpr u32 kBacktraceFrames = 64;
  /// An engine may keep twice the frames' nominal size, and its own state besides.
  static constexpr u64 kStackBytes = 2 * limits::kStackBytes + (1 << 20);

  Execution(Instance& instance, Meter& meter, const ExecutionOptions& options = {})
      : instance_(instance), memory_(instance.memory()), meter_(meter), options_(options) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  /// Arguments come in `values` and results go there, so it has room for both and lasts until the end.
  /// Throws Error if the thread is not attached or the host is out of memory, and whatever a host function threw.
  Status call(u32 function, std::span<Value> values);
  /// Goes on after a pause, with a slice of this many instructions, on any attached thread.
  Status resume(u64 slice);

  [[nodiscard]] Trap trap() const { return trap_; }
  /// After a trap, the innermost of the functions that were running, innermost first. Imports are not among them.
  [[nodiscard]] std::span<const BacktraceFrame> backtrace() const { return backtrace_; }
  /// The sum of what `charge_pages` has debited.
  [[nodiscard]] u64 page_charges() const { return page_charges_; }

  // For host functions and engines.

  [[nodiscard]] Instance& instance() const { return instance_; }
  [[nodiscard]] Memory& memory() const { return memory_; }
  [[nodiscard]] Meter& meter() const { return meter_; }
  [[nodiscard]] void* host() const { return options_.host; }
  [[nodiscard]] CallTree* profile() const { return options_.profile; }
  [[nodiscard]] const ExecutionOptions& options() const { return options_; }

  /// Gives a range of the memory, which must be in bounds, once the barrier has seen it and its pages are charged.
  ByteView read(u64 address, u64 bytes) {
    if (bytes != 0 && !memory_.may_read(address, bytes)) before_read(address, bytes);
    return {memory_.base() + address, bytes};
  }
  std::span<u8> write(u64 address, u64 bytes) {
    if (bytes != 0 && !memory_.may_write(address, bytes)) before_write(address, bytes);
    return {memory_.base() + address, bytes};
  }
  /// As Memory::grow.
  std::optional<u64> grow_memory(u64 pages);
  /// Debits without a test. A profile shows it as a frame of its own, with the pages that it was for.
  void charge_pages(const PageCharge& charge);

  // For engines, which store the counter in the meter before each of these and load it afterwards.

  [[nodiscard]] Tracking tracking() const { return tracking_; }
  /// The slow paths of `read` and `write`. These two also open a page that has faulted.
  void before_read(u64 address, u64 bytes);
  void before_write(u64 address, u64 bytes);
  /// The JIT calls this when a shared barrier fails and its frame moves to other code. The choice of a tracking allows
  /// for what that costs.
  void note_detour() { ++period_.detours; }

  [[nodiscard]] Value* values() const { return values_; }
  /// kStackBytes that are this execution's until it ends, with whatever an earlier one left in them.
  [[nodiscard]] u8* stack() const { return stack_.data() + kStackGuardBytes; }

  /// Runs what may throw. An exception becomes a trap for the engine to unwind by, and is thrown again afterwards.
  template <typename Action>
  Trap guarded(Action action) noexcept {
    try {
      return action();
    } catch (...) {
      exception_ = std::current_exception();
      return Trap::host;
    }
  }
  Trap call_import(u32 function, Value* values) noexcept {
    const HostFunction* host = std::get_if<HostFunction>(&instance_.imported_function(function));
    if (host == nullptr || profile() != nullptr) [[unlikely]]
      return call_import_slowly(function, values);
    return call_host(*host, values);
  }
  /// Calls a function of another instance, which `Instance::resolve` may have found.
  Trap call_foreign(Callee callee, Value* values) noexcept;
  /// For a tested charge that left the counter below zero: Trap::out_of_instructions, or none to pause.
  [[nodiscard]] Trap end_slice() const noexcept { return meter_.exhausted() ? Trap::out_of_instructions : Trap::none; }
  /// An engine says why before it returns Status::trapped, and then names its frames, innermost first, for as long
  /// as `add_frame` returns true.
  void set_trap(Trap trap) noexcept { trap_ = trap; }
  bool add_frame(BacktraceFrame frame) noexcept;

 private:
  /// A whole number of the host's pages, whatever their size.
  static constexpr u64 kStackGuardBytes = kPageBytes;

  Status run(std::optional<u32> function);
  void take_stack(Thread& thread);
  Status run_periods(std::optional<u32> function);
  Status run_engine(std::optional<u32> function, i64 withheld);
  Trap call_host(HostFunction host, Value* values) noexcept {
    return guarded([&] {
      const Trap trap = host(*this, values);
      follow_memory();
      return trap;
    });
  }
  Trap call_import_slowly(u32 function, Value* values) noexcept;
  void charge_first_uses(u64 address, u64 bytes, const Memory::FirstUses& uses);

  void start_tracking();
  void start_period();
  void end_period();
  void review_tracking();
  void return_to_barriers();
  /// Returns to barriers if the memory has ended the watch that the running code relies on.
  void follow_memory() {
    if (tracking_ == Tracking::protection && !memory_.is_watching()) [[unlikely]]
      return_to_barriers();
  }

  Instance& instance_;
  Memory& memory_;
  Meter& meter_;
  ExecutionOptions options_;
  Value* values_ = nullptr;
  Mapping stack_;
  Trap trap_ = Trap::none;
  std::vector<BacktraceFrame> backtrace_;
  std::exception_ptr exception_;
  /// Kept only while it is profiled.
  bool is_in_import_ = false;

  Tracking tracking_ = Tracking::barriers;
  u32 entry_ = 0;
  bool may_protect_ = false;
  /// Whether the tracking is reviewed after each period.
  bool adapts_ = false;
  TrackingPolicy::Period period_;
  TrackingPolicy::Estimate estimate_;
  /// The counter when the period began, and the page charges by then.
  u64 period_start_ = 0;
  u64 earlier_page_charges_ = 0;
  std::optional<std::chrono::steady_clock::time_point> period_began_;
  u64 page_charges_ = 0;
};

}  // namespace tally::vm
