// All that a subnet keeps of one canister. While messages run, only the worker that has the canister touches it.
#pragma once

#include "runtime/state/call_context.hpp"
#include "runtime/state/call_graph_counts.hpp"
#include "runtime/state/canister_snapshot.hpp"
#include "runtime/state/history.hpp"
#include "runtime/state/log.hpp"
#include "runtime/state/settings.hpp"
#include "runtime/state/topology.hpp"
#include "vm/support/shared_map.hpp"

namespace tally::runtime {

/// A call of `stop_canister` that waits for the call contexts to end.
struct StopRequest {
  Message call;
  u64 time;
};

/// What goes first in a canister's next round, if it has several of these to run.
enum class Turn : u8 { global_timer, heartbeat, message };

/// The executions that were not queries, and their instructions.
struct Usage {
  u64 transactions = 0;
  u64 instructions = 0;

  void operator+=(const Usage& more) {
    transactions += more.transactions;
    instructions += more.instructions;
  }
};

/// What a canister pays for a day's storage, and for a day's compute allocation.
using DailyRent = std::pair<Cycles, Cycles>;

/// All that a built-in canister remembers.
using Store = SharedMap<Bytes, Bytes>;
u64 digest_of(const Store& store);

/// As Hooks::on_warning.
using Warn = std::function<void(const Principal& canister, std::string_view text)>;

/// Everything but the execution state, so it can be copied. What may grow large is in maps that copies share.
struct CanisterState {
  Principal id;
  Principal subnet;
  Settings settings;
  CanisterStatus status = CanisterStatus::running;
  u64 version = 0;
  History history;
  Log log;

  Account account;
  /// Whether it began with enough cycles to be topped up, as CanisterOptions::cycles describes.
  bool began_rich = false;
  u64 rent_paid_until = 0;
  /// Set while it is on the rent roll, when it may owe rent that its account does not show yet.
  std::optional<DailyRent> deferred_rent;

  u64 timer = 0;
  Turn turn = Turn::global_timer;
  LowMemoryHook low_memory_hook = LowMemoryHook::condition_not_satisfied;
  /// While the low-memory hook is queued, no other call context begins.
  bool is_hook_queued = false;
  Bytes certified_data;

  SharedMap<u64, CallContext> call_contexts;
  SharedMap<u64, AwaitedCall> awaited_calls;
  SharedMap<Principal, u64> awaited_by_callee;
  /// The sums of the awaited calls' fields.
  u64 awaited_bytes = 0;
  u64 message_memory = 0;
  u64 calls_made = 0;
  std::vector<StopRequest> stop_requests;

  ChunkStore chunks;
  /// Checkpoints share them, so an upload copies one before it changes it.
  std::vector<std::shared_ptr<CanisterSnapshot>> snapshots;
  u64 snapshots_made = 0;
  Usage usage;

  /// Whether tally's own code answers for it. Its module then only declares its methods.
  bool is_built_in = false;
  Store store;
};

struct Canister : CanisterState {
  Canister(CanisterState state, const HostSubnet& host, const Warn& on_warning)
      : CanisterState(std::move(state)), host_subnet(host), warn(on_warning) {
    find_earliest_deadline();
  }

  /// Null makes it empty. It is then no longer built in.
  void set_execution_state(std::unique_ptr<ExecutionState> state);
  void find_earliest_deadline();
  [[nodiscard]] bool is_topped_up() const { return began_rich && host_subnet.tops_up; }

  [[nodiscard]] bool is_controller(const Principal& who) const;
  [[nodiscard]] bool allows(const Visibility& visibility, const Principal& who) const;
  [[nodiscard]] bool is_wasm64() const { return execution_state && execution_state->program->info.wasm64; }
  [[nodiscard]] u64 memory_limit() const {
    return settings.wasm_memory_limit != 0 ? static_cast<u64>(settings.wasm_memory_limit) : ~u64{0};
  }
  [[nodiscard]] bool is_low_on_memory(const ExecutionState& state) const;
  /// Whether it is running, and its module has the entry point.
  [[nodiscard]] bool can_run(Entry task) const;
  [[nodiscard]] bool is_timer_due(u64 time) const {
    return timer != 0 && timer <= time && can_run(Entry::global_timer);
  }

  [[nodiscard]] bool has_open_calls() const {
    return !call_contexts.empty() || !awaited_calls.empty() || !stop_requests.empty();
  }

  /// Whether the message has to wait for the low-memory hook.
  [[nodiscard]] bool must_defer(const Message& message) const {
    return is_hook_queued && message.kind != Message::Kind::response && !message.is_low_memory_hook();
  }
  /// Why it takes no new call, if it is not running.
  [[nodiscard]] std::optional<Reject> refusal() const;
  /// "Error from Canister ID: ..."
  [[nodiscard]] Reject blame(const Reject& failure) const;

  void write_log(std::string_view text, u64 time) { log.add(text, time, static_cast<u64>(settings.log_memory_limit)); }
  /// Sends what its latest change calls for: the low-memory hook, or the answers to `stop_canister`.
  void react(std::vector<Message>& sent, u64 ticket);

  const HostSubnet& host_subnet;
  const Warn& warn;
  /// Null while it is empty.
  std::unique_ptr<ExecutionState> execution_state;
  /// These counts must be settled before the call contexts are copied or dropped.
  CallGraphCounts counts;
  /// No awaited call has an earlier deadline. The call that had this one may have been answered since.
  std::optional<u64> earliest_deadline;
  /// For the Roster.
  bool is_awake = false;
  /// For Workers: the number, counting from 1, of this canister's latest parcel in the batch; 0 if it has none.
  std::size_t last_parcel = 0;
};

/// The reply of a method that returns nothing.
Payload empty_reply();
Reject canister_not_found(const Principal& id);

}  // namespace tally::runtime
