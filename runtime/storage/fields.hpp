// The format of a subnet's state: the fields of each type, in the order in which a state folder has them.
//
// Released folders must go on opening. So a change to a list, or to the numbers of an enumeration, needs a new
// kFormatVersion, and a way to read the older list.
#pragma once

#include "runtime/state/subnet_state.hpp"
#include "runtime/storage/archive.hpp"

namespace tally::runtime {

/// A field that is kept as a blob of its own, so that it is not written again with each change to its record.
struct LargeBytes {
  Bytes& bytes;
};

struct Stored {
  static bool is_known(Costs value) { return value <= Costs::unit; }
  static bool is_known(Counter1 value) { return value <= Counter1::call_graph; }
  static bool is_known(SubnetKind value) { return value <= SubnetKind::test_threshold_keys; }
  static bool is_known(Entry value) { return value <= Entry::transform; }
  static bool is_known(InstallMode value) { return value <= InstallMode::upgrade; }
  static bool is_known(Turn value) { return value <= Turn::message; }
  static bool is_known(LowMemoryHook value) { return value <= LowMemoryHook::executed; }
  static bool is_known(Origin::Kind value) { return value <= Origin::Kind::canister; }
  static bool is_known(Message::Kind value) { return value <= Message::Kind::task; }
  static bool is_known(HttpRequest::Replication value) { return value <= HttpRequest::Replication::flexible; }
  static bool is_known(vm::ValType value) { return value >= vm::ValType::v128 && value <= vm::ValType::i32; }
  static bool is_known(CanisterStatus value) {
    return value >= CanisterStatus::running && value <= CanisterStatus::stopped;
  }
  /// An embedder's host may reject with a code of its own.
  static bool is_known(ErrorCode /*value*/) { return true; }

  // Options.

  static void fields(auto& a, SubnetOptions& x) {
    // Those that are left out are up to the program that opens the folder.
    auto& [code, counter_1, limits, echoed_prints, ranges, time, seed, messages_per_call, ingress_capacity, workers,
           slice_instructions, pocket_ic_version, replica_version, beta_features] = x;
    a(code, counter_1, limits, ranges, time, seed, messages_per_call, replica_version);
  }
  /// The other code options change no result, and are not stored.
  static void fields(auto& a, CodeOptions& x) { a(x.costs, x.lift_method_limits); }
  static void fields(auto& a, InstructionLimits& x) {
    all_fields(a, x, x.update, x.query, x.inspect_message, x.install);
  }
  static void fields(auto& a, IdRange& x) {
    all_fields(a, x, x.subnet, x.first, x.last, x.kind, x.is_free, x.admins, x.more_ids, x.limits);
  }

  // Cycles.

  static void fields(auto& a, Purse& x) { a(x.amount_); }
  static void fields(auto& a, Account& x) { a(x.balance_, x.reserved_, x.minted_, x.fees_, x.burnt_); }
  static void fields(auto& a, CyclesBurnt& x) {
    u64 causes = CyclesBurnt::kCauses;
    a(causes);
    expect_encoded(causes <= CyclesBurnt::kCauses, "cycles were burnt for a cause that this tally does not know");
    for (u64 cause = 0; cause < causes; ++cause) a(x[static_cast<CyclesCause>(cause)]);
  }

  // Messages.

  static void fields(auto& a, Reject& x) { all_fields(a, x, x.error, x.message); }
  static void fields(auto& a, Payload& x) { all_fields(a, x, x.bytes, x.reject); }
  static void fields(auto& a, CallStep& x) { all_fields(a, x, x.canister, x.method); }
  static void fields(auto& a, Lineage& x) {
    all_fields(a, x, x.ticket, x.parent, x.parent_call_context, x.chain, x.contexts);
  }
  static void fields(auto& a, UserDetails& x) { all_fields(a, x, x.effective_id, x.sender_info, x.sender_info_signer); }
  static void fields(auto& a, Origin& x) {
    all_fields(a, x, x.kind, x.is_remote, x.caller, x.token, x.deadline, x.caller_version, x.details);
  }
  static void fields(auto& a, Message& x) {
    all_fields(a, x, x.kind, x.entry, x.is_runaway, x.to, x.origin, x.method, x.payload, x.lineage, x.cycles,
               x.first_round, x.caused);
  }
  static void fields(auto& a, HttpHeader& x) { all_fields(a, x, x.name, x.value); }
  static void fields(auto& a, HttpRequest& x) {
    all_fields(a, x, x.id, x.canister, x.method, x.url, x.headers, x.body, x.max_response_bytes, x.replication,
               x.subnet, x.nodes, x.min_responses, x.max_responses, x.is_pay_as_you_go);
  }

  // What belongs to no canister.

  static void fields(auto& a, Checkpoint& x) { all_fields(a, x, x.costs, x.common, x.queue, x.roster); }
  static void fields(auto& a, CommonState& x) {
    all_fields(a, x, x.time, x.counters, x.calls, x.outcalls, x.host_subnets, x.closed_accounts);
  }
  static void fields(auto& a, Counters& x) {
    all_fields(a, x, x.executions, x.call_contexts, x.outcalls, x.random_draws, x.rounds);
  }
  static void fields(auto& a, Outcall& x) { all_fields(a, x, x.request, x.call, x.time, x.transform); }
  static void fields(auto& a, HostSubnetState& x) { all_fields(a, x, x.next_id, x.compiled, x.of_deleted); }
  static void fields(auto& a, PastUsage& x) { all_fields(a, x, x.usage, x.burnt); }
  static void fields(auto& a, Usage& x) { all_fields(a, x, x.transactions, x.instructions); }

  // Users' calls.

  static void fields(auto& a, CallTable& x) {
    a(x.owned_, x.tickets_, x.submissions_, x.published_, x.waiting_, x.answered_, x.responses_, x.response_bytes_,
      x.done_, x.time_);
  }
  static void fields(auto& a, CallTable::Owned& x) { all_fields(a, x, x.ordinal, x.instructions, x.answer); }
  static void fields(auto& a, CallTable::Published& x) { all_fields(a, x, x.request, x.round, x.response); }
  static void fields(auto& a, CallTable::Done& x) { all_fields(a, x, x.id, x.sender, x.expiry); }
  static void fields(auto& a, CallRequest& x) {
    all_fields(a, x, x.id, x.sender, x.canister, x.effective_id, x.expiry);
  }
  static void fields(auto& a, Response& x) { all_fields(a, x, x.reject, x.reply, x.instructions); }

  // Rent.

  static void fields(auto& a, Roster::Image& x) { all_fields(a, x, x.canisters, x.rent); }
  static void fields(auto& a, RentRoll& x) { a(x.cohorts_, x.schedules_, x.owed_); }
  static void fields(auto& a, RentRoll::Cohort& x) { all_fields(a, x, x.periods, x.leader, x.members, x.paid_until); }
  static void fields(auto& a, RentRoll::Schedule& x) { all_fields(a, x, x.leader, x.affordable_seconds, x.rents); }

  // A canister.

  static void fields(auto& a, SavedCanister& x) { all_fields(a, x, x.state, x.image); }
  static void fields(auto& a, CanisterState& x) {
    all_fields(a, x, x.id, x.subnet, x.settings, x.status, x.version, x.history, x.log, x.account, x.began_rich,
               x.rent_paid_until, x.deferred_rent, x.timer, x.turn, x.low_memory_hook, x.is_hook_queued,
               x.certified_data, x.call_contexts, x.awaited_calls, x.awaited_by_callee, x.awaited_bytes,
               x.message_memory, x.calls_made, x.stop_requests, x.chunks, x.snapshots, x.snapshots_made, x.usage,
               x.is_built_in, x.store);
  }
  static void fields(auto& a, Settings& x) {
    all_fields(a, x, x.controllers, x.environment, x.log_visibility, x.snapshot_visibility, x.status_visibility,
               x.wasm_memory_limit, x.wasm_memory_threshold, x.log_memory_limit,
               x.minimum_incoming_canister_call_cycles, x.compute_allocation, x.memory_allocation, x.freezing_threshold,
               x.reserved_cycles_limit);
  }
  static void fields(auto& a, EnvironmentVariable& x) { all_fields(a, x, x.name, x.value); }
  static void fields(auto& a, Visibility& x) { all_fields(a, x, x.is_public, x.viewers); }
  static void fields(auto& a, LogRecord& x) { all_fields(a, x, x.index, x.time, x.content); }
  static void fields(auto& a, Log& x) { a(x.records_, x.bytes_, x.next_index_); }
  static void fields(auto& a, CallContext& x) {
    all_fields(a, x, x.id, x.origin, x.method, x.lineage, x.cycles, x.instructions, x.outer, x.awaiting, x.answered);
  }
  static void fields(auto& a, AwaitedCall& x) {
    all_fields(a, x, x.call_context, x.callee, x.bytes, x.deadline, x.on_reply, x.on_reject, x.on_cleanup, x.prepaid);
  }
  static void fields(auto& a, Callback& x) { all_fields(a, x, x.function, x.environment); }
  static void fields(auto& a, CallPrepayment& x) { all_fields(a, x, x.for_response, x.for_callback, x.message_memory); }
  static void fields(auto& a, StopRequest& x) { all_fields(a, x, x.call, x.time); }

  // Its history.

  static void fields(auto& a, History& x) { a(x.recent_, x.total_, x.bytes_); }
  static void fields(auto& a, Change& x) { all_fields(a, x, x.time, x.version, x.author, x.details); }
  static void fields(auto& a, Author& x) { all_fields(a, x, x.id, x.is_canister, x.version); }
  static void fields(auto& a, Change::Creation& x) { all_fields(a, x, x.controllers, x.environment_hash); }
  static void fields(auto& a, Change::CodeDeployment& x) { all_fields(a, x, x.mode, x.module_hash); }
  static void fields(auto& /*a*/, Change::CodeUninstall& /*x*/) {
    static_assert(std::is_empty_v<Change::CodeUninstall>);
  }
  static void fields(auto& a, Change::ControllersChange& x) { all_fields(a, x, x.controllers); }
  static void fields(auto& a, Change::LoadSnapshot& x) {
    all_fields(a, x, x.id, x.version, x.taken_at, x.is_uploaded, x.owner);
  }

  // Its code and memories.

  static void fields(auto& a, ExecutionState::Image& x) { all_fields(a, x, x.program, x.instance, x.stable); }
  static void fields(auto& a, vm::Instance::Image& x) { all_fields(a, x, x.memory, x.globals); }
  static void fields(auto& a, vm::Value& x) { all_fields(a, x, x.low, x.high); }
  static void fields(auto& a, CanisterSnapshot::Global& x) { all_fields(a, x, x.type, x.value); }
  static void fields(auto& a, CanisterSnapshot& x) {
    auto& [id, taken_at, version, program, uploaded_module, globals, heap, stable, certified_data, chunks, timer,
           hook] = x;
    LargeBytes module{uploaded_module};
    a(id, taken_at, version, program, module, globals, heap, stable, certified_data, chunks, timer, hook);
  }
};

}  // namespace tally::runtime
