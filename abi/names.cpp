// The names of entry points, reject codes and error codes.
#include "tally/host.hpp"
#include "tally/reject.hpp"

namespace tally {

std::string_view name_of(Entry entry) {
  switch (entry) {
    case Entry::start: return "start";
    case Entry::init: return "init";
    case Entry::pre_upgrade: return "pre_upgrade";
    case Entry::post_upgrade: return "post_upgrade";
    case Entry::inspect_message: return "inspect_message";
    case Entry::update: return "update";
    case Entry::query: return "query";
    case Entry::composite_query: return "composite_query";
    case Entry::reply_callback: return "reply_callback";
    case Entry::reject_callback: return "reject_callback";
    case Entry::cleanup: return "cleanup";
    case Entry::heartbeat: return "heartbeat";
    case Entry::global_timer: return "global_timer";
    case Entry::on_low_wasm_memory: return "on_low_wasm_memory";
    case Entry::transform: return "transform";
  }
  return "unknown";
}

std::string_view name_of(RejectCode code) {
  switch (code) {
    case RejectCode::sys_fatal: return "SysFatal";
    case RejectCode::sys_transient: return "SysTransient";
    case RejectCode::destination_invalid: return "DestinationInvalid";
    case RejectCode::canister_reject: return "CanisterReject";
    case RejectCode::canister_error: return "CanisterError";
    case RejectCode::sys_unknown: return "SysUnknown";
  }
  return "Unknown";
}

std::string_view name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::subnet_oversubscribed: return "SubnetOversubscribed";
    case ErrorCode::max_number_of_canisters_reached: return "MaxNumberOfCanistersReached";
    case ErrorCode::canister_queue_full: return "CanisterQueueFull";
    case ErrorCode::ingress_message_timeout: return "IngressMessageTimeout";
    case ErrorCode::canister_queue_not_empty: return "CanisterQueueNotEmpty";
    case ErrorCode::canister_id_already_exists: return "CanisterIdAlreadyExists";
    case ErrorCode::stop_canister_request_timeout: return "StopCanisterRequestTimeout";
    case ErrorCode::canister_out_of_cycles: return "CanisterOutOfCycles";
    case ErrorCode::canister_not_found: return "CanisterNotFound";
    case ErrorCode::canister_snapshot_not_found: return "CanisterSnapshotNotFound";
    case ErrorCode::insufficient_cycles_for_create_canister: return "InsufficientCyclesForCreateCanister";
    case ErrorCode::subnet_not_found: return "SubnetNotFound";
    case ErrorCode::canister_not_hosted_by_subnet: return "CanisterNotHostedBySubnet";
    case ErrorCode::canister_rejected_message: return "CanisterRejectedMessage";
    case ErrorCode::unknown_management_message: return "UnknownManagementMessage";
    case ErrorCode::invalid_management_payload: return "InvalidManagementPayload";
    case ErrorCode::canister_snapshot_immutable: return "CanisterSnapshotImmutable";
    case ErrorCode::invalid_subnet_admin: return "InvalidSubnetAdmin";
    case ErrorCode::canister_trapped: return "CanisterTrapped";
    case ErrorCode::canister_called_trap: return "CanisterCalledTrap";
    case ErrorCode::canister_contract_violation: return "CanisterContractViolation";
    case ErrorCode::canister_invalid_wasm: return "CanisterInvalidWasm";
    case ErrorCode::canister_did_not_reply: return "CanisterDidNotReply";
    case ErrorCode::canister_out_of_memory: return "CanisterOutOfMemory";
    case ErrorCode::canister_stopped: return "CanisterStopped";
    case ErrorCode::canister_stopping: return "CanisterStopping";
    case ErrorCode::canister_not_stopped: return "CanisterNotStopped";
    case ErrorCode::canister_stopping_cancelled: return "CanisterStoppingCancelled";
    case ErrorCode::canister_invalid_controller: return "CanisterInvalidController";
    case ErrorCode::canister_function_not_found: return "CanisterFunctionNotFound";
    case ErrorCode::canister_non_empty: return "CanisterNonEmpty";
    case ErrorCode::insufficient_cycles_in_call: return "InsufficientCyclesInCall";
    case ErrorCode::canister_wasm_engine_error: return "CanisterWasmEngineError";
    case ErrorCode::canister_instruction_limit_exceeded: return "CanisterInstructionLimitExceeded";
    case ErrorCode::canister_memory_access_limit_exceeded: return "CanisterMemoryAccessLimitExceeded";
    case ErrorCode::query_call_graph_too_deep: return "QueryCallGraphTooDeep";
    case ErrorCode::query_call_graph_total_instruction_limit_exceeded:
      return "QueryCallGraphTotalInstructionLimitExceeded";
    case ErrorCode::composite_query_called_in_replicated_mode: return "CompositeQueryCalledInReplicatedMode";
    case ErrorCode::insufficient_cycles_in_compute_allocation: return "InsufficientCyclesInComputeAllocation";
    case ErrorCode::insufficient_cycles_in_memory_allocation: return "InsufficientCyclesInMemoryAllocation";
    case ErrorCode::insufficient_cycles_in_memory_grow: return "InsufficientCyclesInMemoryGrow";
    case ErrorCode::reserved_cycles_limit_exceeded_in_memory_allocation:
      return "ReservedCyclesLimitExceededInMemoryAllocation";
    case ErrorCode::canister_method_not_found: return "CanisterMethodNotFound";
    case ErrorCode::canister_wasm_module_not_found: return "CanisterWasmModuleNotFound";
    case ErrorCode::canister_already_installed: return "CanisterAlreadyInstalled";
    case ErrorCode::canister_wasm_memory_limit_exceeded: return "CanisterWasmMemoryLimitExceeded";
    case ErrorCode::reserved_cycles_limit_is_too_low: return "ReservedCyclesLimitIsTooLow";
    case ErrorCode::canister_invalid_controller_or_subnet_admin: return "CanisterInvalidControllerOrSubnetAdmin";
    case ErrorCode::canister_status_access_denied: return "CanisterStatusAccessDenied";
    case ErrorCode::deadline_expired: return "DeadlineExpired";
  }
  return "Unknown";
}

}  // namespace tally
