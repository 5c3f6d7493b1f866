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
type deployment_mode = variant { install; reinstall; upgrade };
type snapshot_source = variant { taken_from_canister : reserved; metadata_upload : reserved };
type change = record {
  timestamp_nanos : nat64; canister_version : nat64;
  origin : variant {
    from_user : record { user_id : principal };
    from_canister : record { canister_id : principal; canister_version : opt nat64 } };
  details : variant {
    creation : record { controllers : vec principal; environment_variables_hash : opt blob };
    code_uninstall;
    code_deployment : record { mode : deployment_mode; module_hash : blob };
    load_snapshot : record {
      from_canister_id : opt principal; snapshot_id : blob; canister_version : nat64; taken_at_timestamp : nat64;
      source : snapshot_source };
    controllers_change : record { controllers : vec principal } } };
type info = record {
  total_num_changes : nat64; recent_changes : vec change; module_hash : opt blob; controllers : vec principal };
type metrics = record { cycles_consumed : record {
  memory : nat; compute_allocation : nat; ingress_induction : nat; instructions : nat;
  request_and_response_transmission : nat; uninstall : nat; canister_creation : nat; http_outcalls : nat;
  burned_cycles : nat } };
type canister_list = record { canisters : vec record { start : principal; end : principal } };
type subnet = record { replica_version : text; registry_version : nat64 };
type node_history = vec record {
  timestamp_nanos : nat64;
  node_metrics : vec record {
    node_id : principal; num_blocks_proposed_total : nat64; num_block_failures_total : nat64 } };
type snapshot_metadata = record {
  source : snapshot_source; taken_at_timestamp : nat64; canister_version : nat64;
  wasm_module_size : nat64; wasm_memory_size : nat64; stable_memory_size : nat64;
  globals : vec variant { i32 : int32; i64 : int64; f32 : float32; f64 : float64; v128 : nat };
  wasm_chunk_store : vec chunk; certified_data : blob; global_timer : opt variant { inactive; active : nat64 };
  on_low_wasm_memory_hook_status : opt variant { condition_not_satisfied; ready; executed } };
type snapshot_data = record { chunk : blob };
type uploaded = record { snapshot_id : blob };
type use = opt variant { used : nat64; exceeded : reserved };
type flexible_result = variant {
  ok : vec http_response;
  err : record {
    message : text;
    global_error : opt variant {
      timeout : reserved; out_of_cycles : reserved; responses_too_large : reserved; too_many_rejects : reserved };
    node_details : vec record {
      node_id : principal; error : opt record { code : text; message : text };
      report : record {
        raw_response_bytes : use; http_roundtrip_time_ms : use; transform_instructions : use;
        transformed_response_bytes : use; cycles : opt variant { used : nat; exceeded : reserved } } } } };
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
