// Why a call failed, in the Internet Computer's own codes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tally {

/// What `ic0.msg_reject_code` reports.
enum class RejectCode : std::uint8_t {
  sys_fatal = 1,
  sys_transient = 2,
  destination_invalid = 3,
  canister_reject = 4,
  canister_error = 5,
  sys_unknown = 6,
};

/// The replica's finer codes, as in "IC0503". The hundreds are the reject code.
enum class ErrorCode : std::uint16_t {
  subnet_oversubscribed = 101,
  max_number_of_canisters_reached = 102,
  canister_queue_full = 201,
  ingress_message_timeout = 202,
  canister_queue_not_empty = 203,
  canister_id_already_exists = 205,
  stop_canister_request_timeout = 206,
  canister_out_of_cycles = 207,
  canister_not_found = 301,
  canister_snapshot_not_found = 305,
  insufficient_cycles_for_create_canister = 403,
  subnet_not_found = 404,
  canister_not_hosted_by_subnet = 405,
  canister_rejected_message = 406,
  unknown_management_message = 407,
  invalid_management_payload = 408,
  canister_snapshot_immutable = 409,
  invalid_subnet_admin = 410,
  canister_trapped = 502,
  canister_called_trap = 503,
  canister_contract_violation = 504,
  canister_invalid_wasm = 505,
  canister_did_not_reply = 506,
  canister_out_of_memory = 507,
  canister_stopped = 508,
  canister_stopping = 509,
  canister_not_stopped = 510,
  canister_stopping_cancelled = 511,
  canister_invalid_controller = 512,
  canister_function_not_found = 513,
  canister_non_empty = 514,
  insufficient_cycles_in_call = 520,
  canister_wasm_engine_error = 521,
  canister_instruction_limit_exceeded = 522,
  canister_memory_access_limit_exceeded = 524,
  query_call_graph_too_deep = 525,
  query_call_graph_total_instruction_limit_exceeded = 526,
  composite_query_called_in_replicated_mode = 527,
  insufficient_cycles_in_compute_allocation = 530,
  insufficient_cycles_in_memory_allocation = 531,
  insufficient_cycles_in_memory_grow = 532,
  reserved_cycles_limit_exceeded_in_memory_allocation = 533,
  canister_method_not_found = 536,
  canister_wasm_module_not_found = 537,
  canister_already_installed = 538,
  canister_wasm_memory_limit_exceeded = 539,
  reserved_cycles_limit_is_too_low = 540,
  canister_invalid_controller_or_subnet_admin = 541,
  canister_status_access_denied = 542,
  deadline_expired = 601,
};

/// The names that PocketIC uses, such as "CanisterError" and "CanisterCalledTrap".
std::string_view name_of(RejectCode code);
std::string_view name_of(ErrorCode code);

struct Reject {
  ErrorCode error = ErrorCode::canister_rejected_message;
  std::string message;

  [[nodiscard]] RejectCode code() const { return static_cast<RejectCode>(static_cast<unsigned>(error) / 100); }
  bool operator==(const Reject&) const = default;
};

}  // namespace tally
