#include "runtime/management/replies.hpp"

namespace tally::runtime {
namespace {

constexpr std::string_view kTypes = R"(
type pair = record { name : text; value : text };
type visibility = variant { controllers; public; allowed_viewers : vec principal };
type created = record { canister_id : principal };
type chunk = record { hash : blob };
type snapshot = record { id : blob; taken_at_timestamp : nat64; total_size : nat64 };
type logs = record { canister_log_records : vec record { idx : nat64; timestamp_nanos : nat64; content : blob } };
type metadata = record { value : blob };
type http_response = record { status : nat; headers : vec pair; body : blob };
type transform_argument = record { response : http_response; context : blob };
type status = record {
  status : variant { running; stopping; stopped }; ready_for_migration : bool; version : nat64; module_hash : opt blob;
  cycles : nat; reserved_cycles : nat; idle_cycles_burned_per_day : nat; memory_size : nat;
  settings : record {
    controllers : vec principal; environment_variables : vec pair;
    log_visibility : visibility; snapshot_visibility : visibility; status_visibility : visibility;
    compute_allocation : nat; memory_allocation : nat; freezing_threshold : nat; reserved_cycles_limit : nat;
    minimum_incoming_canister_call_cycles : nat; wasm_memory_limit : nat; wasm_memory_threshold : nat;
    log_memory_limit : nat };
  memory_metrics : record {
    wasm_memory_size : nat; stable_memory_size : nat; global_memory_size : nat; wasm_binary_size : nat;
    custom_sections_size : nat; canister_history_size : nat; wasm_chunk_store_size : nat; snapshots_size : nat;
    log_memory_store_size : nat };
  query_stats : record {
    num_calls_total : nat; num_instructions_total : nat;
    request_payload_bytes_total : nat; response_payload_bytes_total : nat } };
)";

}  // namespace

Payload typed_reply(std::string_view type, candid::Value value) {
  static const candid::Interface kInterface = candid::Interface::parse(kTypes);
  return {candid::encode({std::move(value)}, kInterface.types("(" + std::string(type) + ")"))};
}

}  // namespace tally::runtime
