// All that a subnet keeps of one canister. While messages run, only the worker that has the canister touches it.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "runtime/state/call_context.hpp"
#include "runtime/state/execution_state.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

/// Who may read something, besides the controllers.
struct Visibility {
  bool is_public = false;
  std::optional<std::vector<Principal>> viewers{};
};

struct Settings {
  std::vector<Principal> controllers;
  std::vector<EnvironmentVariable> environment;
  Visibility log_visibility;
  Visibility snapshot_visibility;
  Visibility status_visibility;
  Cycles wasm_memory_limit = 0;
  Cycles wasm_memory_threshold = 0;
  Cycles minimum_incoming_canister_call_cycles = 0;
  /// These four are kept and reported, and have no effect.
  Cycles compute_allocation = 0;
  Cycles memory_allocation = 0;
  Cycles freezing_threshold = 2'592'000;
  Cycles reserved_cycles_limit = 5'000'000'000'000;
};

struct CanisterSnapshot {
  Bytes id;
  u64 taken_at;
  ExecutionState::Image image;
  Bytes certified_data;
  std::map<Hash, std::shared_ptr<const Bytes>> chunks;
};

/// Everything but the execution state, so it can be copied.
struct CanisterState {
  Principal id;
  Principal subnet;
  Settings settings;
  CanisterStatus status = CanisterStatus::running;
  Account account;
  u64 version = 0;
  u64 timer = 0;
  Bytes certified_data;
  bool is_low_on_memory = false;

  std::map<u64, CallContext> call_contexts;
  std::map<u64, AwaitedCall> awaited_calls;
  std::map<Principal, u64> awaited_by_callee;
  u64 awaited_bytes = 0;
  u64 calls_made = 0;
  /// Calls of `stop_canister`.
  std::vector<Message> stop_requests;

  std::deque<LogRecord> logs;
  u64 log_bytes = 0;
  u64 logs_written = 0;
  std::map<Hash, std::shared_ptr<const Bytes>> chunks;
  std::vector<std::shared_ptr<const CanisterSnapshot>> snapshots;
  u64 snapshots_taken = 0;
};

struct Canister : CanisterState {
  Canister() = default;
  explicit Canister(const CanisterState& state) : CanisterState(state) {}

  [[nodiscard]] bool is_controller(const Principal& who) const;
  [[nodiscard]] bool allows(const Visibility& visibility, const Principal& who) const;
  [[nodiscard]] u64 memory_limit() const {
    return settings.wasm_memory_limit != 0 ? static_cast<u64>(settings.wasm_memory_limit) : ~u64{0};
  }
  /// Why it takes no new call, if it does not.
  [[nodiscard]] std::optional<Reject> refusal() const;
  /// "Error from Canister ID: ..."
  [[nodiscard]] Reject blame(const Reject& failure) const;

  void log(std::string_view text, u64 time);
  void clear_logs();
  /// Sends what its latest change calls for: the low-memory hook, or the answers to `stop_canister`.
  void react(std::vector<Message>& sent, const std::shared_ptr<RootTotals>& root);

  /// Null while it is empty.
  std::unique_ptr<ExecutionState> execution_state;
  /// The scheduler's: its latest job in the batch, plus one.
  std::size_t last_job = 0;
};

/// The reply of a method that returns nothing.
Payload empty_reply();
Reject canister_not_found(const Principal& id);

}  // namespace tally::runtime
