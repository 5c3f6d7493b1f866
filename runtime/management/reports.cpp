// The methods that tell something of a canister or a subnet, and change neither.
#include <algorithm>
#include <ranges>

#include "runtime/management/replies.hpp"
#include "runtime/management/settings.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime::management {
namespace {

using candid::Value;

Value module_hash(const Canister& canister) {
  return canister.execution_state ? Value::some(Value::blob(canister.execution_state->program->source.hash))
                                  : Value::none();
}

struct DetailsWriter {
  Value operator()(const Change::Creation& creation) const {
    return Value::variant(
        "creation", Value::record({{"controllers", vec_of(creation.controllers, Value::principal)},
                                   {"environment_variables_hash", opt_of(creation.environment_hash, Value::blob)}}));
  }
  Value operator()(const Change::CodeDeployment& deployment) const {
    constexpr std::array kModes{"install", "reinstall", "upgrade"};
    return Value::variant("code_deployment",
                          Value::record({{"mode", Value::variant(kModes.at(static_cast<u8>(deployment.mode)))},
                                         {"module_hash", Value::blob(deployment.module_hash)}}));
  }
  Value operator()(const Change::CodeUninstall& /*uninstall*/) const { return Value::variant("code_uninstall"); }
  Value operator()(const Change::ControllersChange& change) const {
    return Value::variant("controllers_change",
                          Value::record({{"controllers", vec_of(change.controllers, Value::principal)}}));
  }
  Value operator()(const Change::LoadSnapshot& load) const {
    return Value::variant("load_snapshot", Value::record({{"from_canister_id", opt_of(load.owner, Value::principal)},
                                                          {"snapshot_id", Value::blob(load.id)},
                                                          {"canister_version", Value::nat64(load.version)},
                                                          {"taken_at_timestamp", Value::nat64(load.taken_at)},
                                                          {"source", snapshot_source(load.is_uploaded)}}));
  }
};

Value origin_value(const Author& author) {
  const Value id = Value::principal(author.id);
  if (!author.is_canister) return Value::variant("from_user", Value::record({{"user_id", id}}));
  return Value::variant("from_canister", Value::record({{"canister_id", id},
                                                        {"canister_version", opt_of(author.version, Value::nat64)}}));
}

Value change_value(const Change& change) {
  return Value::record({{"timestamp_nanos", Value::nat64(change.time)},
                        {"canister_version", Value::nat64(change.version)},
                        {"origin", origin_value(change.author)},
                        {"details", std::visit(DetailsWriter(), change.details)}});
}

/// The records whose index or time is at least `start`, and below `end`.
struct LogFilter {
  u64 LogRecord::*key = &LogRecord::index;
  u64 start = 0;
  Cycles end = ~Cycles{0};

  explicit LogFilter(const std::optional<Argument>& filter) {
    if (!filter) return;
    const bool is_by_index = filter->is("by_idx");
    const Argument range = (*filter)[is_by_index ? "by_idx" : "by_timestamp_nanos"];
    key = is_by_index ? &LogRecord::index : &LogRecord::time;
    start = range["start"].nat64();
    end = range["end"].nat64();
  }
  [[nodiscard]] bool passes(const LogRecord& record) const { return start <= record.*key && record.*key < end; }
};

const HostSubnet& named_subnet(ManagementCall& call) {
  const Principal id = call.argument()["subnet_id"].principal();
  if (const HostSubnet* host_subnet = call.subnet().topology().find(id)) return *host_subnet;
  refuse(ErrorCode::canister_not_found, "Unable to route management canister request {}: there is no subnet {}",
         call.request().method, id.text());
}

}  // namespace

Outcome canister_status(ManagementCall& call) {
  constexpr std::array kStatuses{"running", "stopping", "stopped"};
  const Canister& canister = call.canister();
  const MemoryMetrics memory = memory_metrics(canister, canister.execution_state.get());
  const Value zero = Value::nat(0);
  return typed_reply(
      "status",
      Value::record({{"status", Value::variant(kStatuses.at(static_cast<u8>(canister.status) - 1))},
                     {"ready_for_migration",
                      Value::boolean(canister.status == CanisterStatus::stopped && canister.awaited_calls.empty())},
                     {"version", Value::nat64(canister.version)},
                     {"module_hash", module_hash(canister)},
                     {"settings", to_value(canister.settings)},
                     {"memory_size", Value::nat(memory.total())},
                     {"memory_metrics", Value::record({{"wasm_memory_size", Value::nat(memory.wasm_memory)},
                                                       {"stable_memory_size", Value::nat(memory.stable_memory)},
                                                       {"global_memory_size", Value::nat(memory.globals)},
                                                       {"wasm_binary_size", Value::nat(memory.wasm_binary)},
                                                       {"custom_sections_size", Value::nat(memory.custom_sections)},
                                                       {"canister_history_size", Value::nat(memory.history)},
                                                       {"wasm_chunk_store_size", Value::nat(memory.chunk_store)},
                                                       {"snapshots_size", Value::nat(memory.snapshots)},
                                                       {"log_memory_store_size", Value::nat(memory.log_store)}})},
                     {"cycles", Value::nat(canister.account.balance())},
                     {"reserved_cycles", Value::nat(canister.account.reserved())},
                     {"idle_cycles_burned_per_day", Value::nat(idle_cycles_per_day(canister, footprint(canister)))},
                     {"query_stats", Value::record({{"num_calls_total", zero},
                                                    {"num_instructions_total", zero},
                                                    {"request_payload_bytes_total", zero},
                                                    {"response_payload_bytes_total", zero}})}}));
}

Outcome canister_info(ManagementCall& call) {
  const Canister& canister = call.canister();
  const std::optional<Argument> wanted = call.argument().optional("num_requested_changes");
  const std::span<const Change> recent = canister.history.recent();
  const u64 count = std::min<u64>(wanted ? wanted->nat64() : 0, recent.size());
  return typed_reply("info", Value::record({{"total_num_changes", Value::nat64(canister.history.total())},
                                            {"recent_changes", vec_of(recent.last(count), change_value)},
                                            {"module_hash", module_hash(canister)},
                                            {"controllers", vec_of(canister.settings.controllers, Value::principal)}}));
}

Outcome canister_metrics(ManagementCall& call) {
  using enum CyclesCause;
  const CyclesBurnt& burnt = call.canister().account.burnt();
  const Value consumed = Value::record({{"memory", Value::nat(burnt[storage])},
                                        {"compute_allocation", Value::nat(burnt[compute_allocation])},
                                        {"ingress_induction", Value::nat(burnt[ingress])},
                                        {"instructions", Value::nat(burnt[execution] + burnt[installation])},
                                        {"request_and_response_transmission", Value::nat(burnt[calls])},
                                        {"uninstall", Value::nat(burnt[loss])},
                                        {"canister_creation", Value::nat(burnt[creation])},
                                        {"http_outcalls", Value::nat(burnt[outcalls])},
                                        {"burned_cycles", Value::nat(burnt[burn])}});
  return typed_reply("metrics", Value::record({{"cycles_consumed", consumed}}));
}

Outcome canister_metadata(ManagementCall& call) {
  const Canister& canister = call.canister();
  const std::string name = call.argument()["name"].text();
  if (!canister.execution_state) {
    refuse(ErrorCode::canister_rejected_message,
           "The canister {} has no Wasm module and hence no metadata is available.", canister.id.text());
  }
  const Metadata* section = runtime::Program::as_module(canister.execution_state->program).find_metadata(name);
  if (section == nullptr || (!section->is_public && !canister.is_controller(call.caller()))) {
    refuse(ErrorCode::canister_rejected_message, "The canister {} has no metadata section with the name {}.",
           canister.id.text(), name);
  }
  return typed_reply("metadata", Value::record({{"value", Value::blob(section->content)}}));
}

/// If the records are too many for one reply, it gives the newest. With a filter it gives the oldest, so that a reader
/// can go on from where the reply ends.
Outcome fetch_canister_logs(ManagementCall& call) {
  const std::optional<Argument> wanted = call.argument().optional("filter");
  const LogFilter filter(wanted);
  std::vector<const LogRecord*> log;
  for (const auto& [index, record] : call.canister().log.records()) log.push_back(&record);
  candid::Values records;
  u64 bytes = 0;
  for (std::size_t i = 0; i < log.size(); ++i) {
    const LogRecord& record = *log[wanted ? i : log.size() - 1 - i];
    if (!filter.passes(record)) continue;
    bytes += record.content.size() + abi::LogAccount::kRecordOverhead;
    if (bytes > limits::kFetchedLogBytes) break;
    records.push_back(Value::record({{"idx", Value::nat64(record.index)},
                                     {"timestamp_nanos", Value::nat64(record.time)},
                                     {"content", Value::blob(bytes_of(record.content))}}));
  }
  if (!wanted) std::ranges::reverse(records);
  return typed_reply("logs", Value::record({{"canister_log_records", Value::vec(std::move(records))}}));
}

Outcome list_canisters(ManagementCall& call) {
  const HostSubnet& host_subnet = call.own_subnet();
  std::vector<std::pair<Principal, Principal>> runs;
  for (const auto& [id, canister] : call.subnet().roster().all()) {
    if (&canister->host_subnet != &host_subnet) continue;
    const std::optional<u64> last = runs.empty() ? std::nullopt : canister_number(runs.back().second);
    if (last && canister_id(*last + 1) == id) {
      runs.back().second = id;
    } else {
      runs.emplace_back(id, id);
    }
  }
  const auto run_value = [](const auto& run) {
    return Value::record({{"start", Value::principal(run.first)}, {"end", Value::principal(run.second)}});
  };
  return typed_reply("canister_list", Value::record({{"canisters", vec_of(runs, run_value)}}));
}

/// There is no registry, so its version never changes.
Outcome subnet_info(ManagementCall& call) {
  named_subnet(call);
  return typed_reply("subnet",
                     Value::record({{"replica_version", Value::text("tally")}, {"registry_version", Value::nat64(1)}}));
}

Outcome subnet_metrics(ManagementCall& call) {
  constexpr u64 kMillion = 1'000'000;
  const SubnetMetrics metrics = call.subnet().metrics(named_subnet(call));
  return typed_reply("subnet_totals", Value::record({{"block_height", Value::nat(call.subnet().counters().rounds)},
                                                     {"num_canisters", Value::nat(metrics.canisters)},
                                                     {"canister_state_bytes", Value::nat(metrics.state_bytes)},
                                                     {"consumed_cycles_total", Value::nat(metrics.burnt)},
                                                     {"update_transactions_total", Value::nat(metrics.transactions)},
                                                     {"million_round_instructions_total",
                                                      Value::nat((metrics.instructions + kMillion - 1) / kMillion)}}));
}

/// The history is always empty, since there are no nodes to make blocks.
Outcome node_metrics_history(ManagementCall& call) {
  named_subnet(call);
  return typed_reply("node_history", Value::vec({}));
}

Outcome raw_rand(ManagementCall& call) {
  const u64 draw = call.subnet().counters().random_draws;
  ++call.subnet().counters().random_draws;
  return typed_reply("blob", Value::blob(sha256(bytes_of(fmt::format("{} {}", call.driver().options().seed, draw)))));
}

}  // namespace tally::runtime::management
