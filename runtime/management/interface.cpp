// The management canister's Candid types: first what it sends, then what it takes, then its methods.
#include "tally/management.hpp"

namespace tally {
namespace {

constexpr std::string_view kInterface = R"(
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
type subnet_totals = record {
  block_height : nat; num_canisters : nat; canister_state_bytes : nat; consumed_cycles_total : nat;
  update_transactions_total : nat; million_round_instructions_total : nat };
type node_history = vec record {
  timestamp_nanos : nat64;
  node_metrics : vec record {
    node_id : principal; num_blocks_proposed_total : nat64; num_block_failures_total : nat64 } };
type global = variant { i32 : int32; i64 : int64; f32 : float32; f64 : float64; v128 : nat };
type timer = variant { inactive; active : nat64 };
type hook_status = variant { condition_not_satisfied; ready; executed };
type snapshot_metadata = record {
  source : snapshot_source; taken_at_timestamp : nat64; canister_version : nat64;
  wasm_module_size : nat64; wasm_memory_size : nat64; stable_memory_size : nat64;
  globals : vec global; wasm_chunk_store : vec chunk; certified_data : blob; global_timer : opt timer;
  on_low_wasm_memory_hook_status : opt hook_status };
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
type extended_key = record { public_key : blob; chain_code : blob };
type signature = record { signature : blob };
type vetkd_key = record { public_key : blob };
type encrypted_key = record { encrypted_key : blob };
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

type canister = created;
type canister_snapshot = record { canister_id : principal; snapshot_id : blob };
type settings = record {
  controllers : opt vec principal; environment_variables : opt vec pair;
  log_visibility : opt visibility; snapshot_visibility : opt visibility; status_visibility : opt visibility;
  compute_allocation : opt nat; memory_allocation : opt nat; freezing_threshold : opt nat;
  reserved_cycles_limit : opt nat; minimum_incoming_canister_call_cycles : opt nat;
  wasm_memory_limit : opt nat; wasm_memory_threshold : opt nat; log_memory_limit : opt nat };
type install_mode = variant {
  install; reinstall;
  upgrade : opt record { skip_pre_upgrade : opt bool; wasm_memory_persistence : opt variant { keep; replace } } };
type range = record { start : nat64; end : nat64 };
type slice = record { offset : nat64; size : nat64 };
type position = record { offset : nat64 };
type http_method = variant { get; head; post; put; delete; patch };
type transform = record { function : func (transform_argument) -> (http_response) query; context : blob };
type ecdsa_key_id = record { curve : variant { secp256k1; secp256r1 }; name : text };
type schnorr_key_id = record { algorithm : variant { bip340secp256k1; ed25519 }; name : text };
type vetkd_key_id = record { curve : variant { bls12_381_g2 }; name : text };

service : {
  create_canister : (record { settings : opt settings; sender_canister_version : opt nat64 }) -> (created);
  provisional_create_canister_with_cycles : (record {
    amount : opt nat; settings : opt settings; specified_id : opt principal;
    sender_canister_version : opt nat64 }) -> (created);
  provisional_top_up_canister : (record { canister_id : principal; amount : nat }) -> ();
  deposit_cycles : (canister) -> ();
  update_settings : (record {
    canister_id : principal; settings : settings; sender_canister_version : opt nat64 }) -> ();
  start_canister : (canister) -> ();
  stop_canister : (canister) -> ();
  delete_canister : (canister) -> ();

  install_code : (record {
    mode : install_mode; canister_id : principal; wasm_module : blob; arg : blob;
    sender_canister_version : opt nat64 }) -> ();
  install_chunked_code : (record {
    mode : install_mode; target_canister : principal; store_canister : opt principal; chunk_hashes_list : vec chunk;
    wasm_module_hash : blob; arg : blob; sender_canister_version : opt nat64 }) -> ();
  uninstall_code : (record { canister_id : principal; sender_canister_version : opt nat64 }) -> ();
  upload_chunk : (record { canister_id : principal; chunk : blob }) -> (chunk);
  stored_chunks : (canister) -> (vec chunk);
  clear_chunk_store : (canister) -> ();

  take_canister_snapshot : (record {
    canister_id : principal; replace_snapshot : opt blob; uninstall_code : opt bool;
    sender_canister_version : opt nat64 }) -> (snapshot);
  load_canister_snapshot : (record {
    canister_id : principal; snapshot_id : blob; sender_canister_version : opt nat64 }) -> ();
  list_canister_snapshots : (canister) -> (vec snapshot);
  delete_canister_snapshot : (canister_snapshot) -> ();
  read_canister_snapshot_metadata : (canister_snapshot) -> (snapshot_metadata);
  read_canister_snapshot_data : (record {
    canister_id : principal; snapshot_id : blob;
    kind : variant { wasm_module : slice; wasm_memory : slice; stable_memory : slice; wasm_chunk : chunk }
  }) -> (snapshot_data);
  upload_canister_snapshot_metadata : (record {
    canister_id : principal; replace_snapshot : opt blob;
    wasm_module_size : nat64; wasm_memory_size : nat64; stable_memory_size : nat64;
    globals : vec global; certified_data : blob; global_timer : opt timer;
    on_low_wasm_memory_hook_status : opt hook_status }) -> (uploaded);
  upload_canister_snapshot_data : (record {
    canister_id : principal; snapshot_id : blob; chunk : blob;
    kind : variant { wasm_module : position; wasm_memory : position; stable_memory : position; wasm_chunk } }) -> ();

  canister_status : (canister) -> (status) query;
  canister_metrics : (canister) -> (metrics) query;
  canister_info : (record { canister_id : principal; num_requested_changes : opt nat64 }) -> (info) query;
  canister_metadata : (record { canister_id : principal; name : text }) -> (metadata);
  fetch_canister_logs : (record {
    canister_id : principal; filter : opt variant { by_idx : range; by_timestamp_nanos : range } }) -> (logs) query;
  list_canisters : () -> (canister_list) query;
  subnet_info : (record { subnet_id : principal }) -> (subnet);
  subnet_metrics : (record { subnet_id : principal }) -> (subnet_totals);
  node_metrics_history : (record { subnet_id : principal; start_at_timestamp_nanos : nat64 }) -> (node_history);

  raw_rand : () -> (blob);
  http_request : (record {
    url : text; method : http_method; headers : vec pair; body : opt blob; max_response_bytes : opt nat64;
    transform : opt transform; is_replicated : opt bool; pricing_version : opt nat32 }) -> (http_response);
  flexible_http_request : (record {
    url : text; method : http_method; headers : vec pair; body : opt blob; max_response_bytes : opt nat64;
    transform : opt transform;
    replication : opt record { total_requests : nat32; min_responses : nat32; max_responses : nat32 }
  }) -> (flexible_result);

  ecdsa_public_key : (record {
    canister_id : opt principal; derivation_path : vec blob; key_id : ecdsa_key_id }) -> (extended_key);
  sign_with_ecdsa : (record { message_hash : blob; derivation_path : vec blob; key_id : ecdsa_key_id }) -> (signature);
  schnorr_public_key : (record {
    canister_id : opt principal; derivation_path : vec blob; key_id : schnorr_key_id }) -> (extended_key);
  sign_with_schnorr : (record {
    message : blob; derivation_path : vec blob; key_id : schnorr_key_id;
    aux : opt variant { bip341 : record { merkle_root_hash : blob } } }) -> (signature);
  vetkd_public_key : (record { canister_id : opt principal; context : blob; key_id : vetkd_key_id }) -> (vetkd_key);
  vetkd_derive_key : (record {
    input : blob; context : blob; transport_public_key : blob; key_id : vetkd_key_id }) -> (encrypted_key);
}
)";

}  // namespace

const candid::Interface& management_interface() {
  static const candid::Interface kParsed = candid::Interface::parse(kInterface, "the management canister");
  return kParsed;
}

}  // namespace tally
