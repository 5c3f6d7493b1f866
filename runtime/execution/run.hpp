// One execution of a canister, across its slices, with the call-context record that its counter spills into.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "abi/ic0/call_context_record.hpp"
#include "runtime/profile/record_detail.hpp"
#include "runtime/state/execution_state.hpp"
#include "tally/record.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/exec/execution.hpp"

namespace tally::runtime {

inline constexpr u64 kNoMemoryLimit = ~u64{0};

/// What an execution is to run, and within which limits.
struct Launch {
  Entry entry = Entry::update;
  bool replicated = true;
  /// The function to call. A callback or a cleanup finds it through `callback` instead.
  u32 function = 0;
  Callback callback{};
  u64 limit = 0;
  /// What counter 1 starts from.
  u64 earlier_instructions = 0;
  bool responded = false;
  bool echoes_prints = false;
  u64 memory_limit = kNoMemoryLimit;
  /// Whether a composite query made the call.
  bool is_query_callee = false;
  u64 log_limit = abi::limits::kLogBytes;
  const abi::Tariff* tariff = &abi::kApplicationTariff;
};

Reject memory_limit_exceeded(u64 limit, u64 heap_bytes);
/// What a canister's caller is told of the exception that is being handled.
std::string host_failure();

/// Serves one execution after another. Whatever a host or the allocator throws ends the execution as a trap.
class Run {
 public:
  /// `start` and `resume` run one slice, and give whether the execution has ended. The caller must then call
  /// `commit_or_roll_back`.
  bool start(ExecutionState& state, Host& host, const Launch& launch, u64 slice);
  bool resume(u64 slice);
  /// An execution whose work is done by `native`, and counts no instruction. It has ended when this returns.
  void start_without_code(ExecutionState& state, const Launch& launch, const std::function<void()>& native);
  /// Ends with this failure an execution that is paused, or that is only prepared.
  void abort(TrapCause cause, ErrorCode error, std::string message);
  /// The same for the exception that is being handled, which is a failure of the host.
  void abort_for_exception();
  /// Sets an execution up without running it, so that it can be aborted instead. `start` does this itself.
  void prepare(ExecutionState& state, const Launch& launch);

  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] u64 counter_0() const { return record_.counter_0(); }
  /// The execution's total, once it has ended.
  [[nodiscard]] u64 instructions() const { return total_; }
  /// The part of counter 0, or of the total once it has ended, that was charged for pages.
  [[nodiscard]] u64 page_instructions() const { return execution_ ? execution_->page_charges() : page_charges_; }
  [[nodiscard]] const std::optional<Reject>& failure() const { return record_.failure; }
  /// What the canister's log is to say of the failure, if anything.
  [[nodiscard]] std::optional<std::string> trap_log_record() const;
  /// Whether the execution trapped, or is of a kind whose changes no later execution sees.
  [[nodiscard]] bool discards_changes() const { return failure() || (record_.mode & abi::kDiscarding) != 0; }
  /// Keeps or undoes the changes to the memories and globals. With `undo`, a commit leaves there what takes it back.
  void commit_or_roll_back(bool commits, std::optional<ExecutionState::Patch>* undo = nullptr) {
    if (!commits) {
      state_->roll_back();
    } else if (undo != nullptr) {
      *undo = state_->commit_reversibly();
    } else {
      state_->commit();
    }
  }
  /// The exception, if the execution ended because a page could not be read from a state folder. That is no fault of
  /// the canister's, so it must reach the user.
  [[nodiscard]] std::exception_ptr take_unreadable_page() { return std::exchange(unreadable_page_, nullptr); }
  /// Fills in what the execution knows; who called, and why, is for the caller to add.
  void fill_in(MessageRecord& message);

 private:
  template <typename Step>
  bool advance(Step step);
  std::optional<u32> find_callback();
  [[nodiscard]] bool pays_for_writes() const;
  void explain(vm::Trap trap);
  void finish();
  void fill_in_stacks(MessageRecord& message);

  ExecutionState* state_ = nullptr;
  Launch launch_;
  abi::CallContextRecord record_;
  std::optional<vm::Execution> execution_;
  vm::Value argument_;
  TrapCause cause_ = TrapCause::canister;
  std::exception_ptr unreadable_page_;
  std::unique_ptr<vm::CallTree> tree_;

  u64 heap_before_ = 0;
  u64 stable_before_ = 0;
  u64 heap_growth_ = 0;
  u64 stable_growth_ = 0;
  u64 total_ = 0;
  u64 page_charges_ = 0;
  /// The part of `page_charges_` that was charged after the code had ended.
  u64 late_page_charges_ = 0;
  std::vector<vm::BacktraceFrame> backtrace_;
  vm::ExecutionProfile stacks_;
  MemoryFindings findings_;
};

}  // namespace tally::runtime
