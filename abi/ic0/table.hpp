// The one table of the System API: each function's name, the modes that may call it, and its base fee.
#pragma once

#include "abi/ic0/trampoline.hpp"

namespace tally::abi {

inline constexpr Modes kAlways = 0xffff;
inline constexpr Modes kNotStart = kAlways & ~kStart;
inline constexpr Modes kCallbacks = kReply | kReject | kCompositeCallbacks;
inline constexpr Modes kAnswering = kUpdate | kPlainQueries | kCompositeQuery | kCallbacks;
inline constexpr Modes kCalling = kUpdate | kCompositeQuery | kCallbacks | kSystemTask;
inline constexpr Modes kChanging = kReplicated & ~(kStart | kReplicatedQuery);
inline constexpr Modes kWithArg = (kAnswering & ~(kReject | kCompositeReject)) | kInit | kInspect;
inline constexpr Modes kWithCallerInfo = (kAnswering & ~kTransform) | kCleanup | kCompositeCleanup | kInspect;
inline constexpr Modes kWithCycles = kAnswering & kReplicated;

inline constexpr bool kLogged = true;
inline constexpr bool kEchoed = true;

#define BIND(wasm32_only, name, modes, ...) \
  Trampoline<#name, &Functions<H>::name, Modes{modes}>(Fee{__VA_ARGS__}, wasm32_only)
#define ROW(...) BIND(false, __VA_ARGS__)
/// A function that only modules with 32-bit memories may import.
#define ROW32(...) BIND(true, __VA_ARGS__)

// clang-format off
template <typename H>
inline constexpr std::array kSystemApi = make_table(
//    name                              modes                       base, per byte
  ROW(msg_arg_data_size,                kWithArg,                   500),
  ROW(msg_arg_data_copy,                kWithArg,                   500, 1),
  ROW(msg_caller_size,                  kNotStart,                  500),
  ROW(msg_caller_copy,                  kNotStart,                  500, 1),
  ROW(msg_caller_info_data_size,        kWithCallerInfo,            500),
  ROW(msg_caller_info_data_copy,        kWithCallerInfo,            500, 1),
  ROW(msg_caller_info_signer_size,      kWithCallerInfo,            500),
  ROW(msg_caller_info_signer_copy,      kWithCallerInfo,            500, 1),
  ROW(msg_reject_code,                  kCallbacks | kCleanup,      500),
  ROW(msg_reject_msg_size,              kReject | kCompositeReject, 500),
  ROW(msg_reject_msg_copy,              kReject | kCompositeReject, 500, 1),
  ROW(msg_deadline,                     kAnswering & ~kTransform,   500),
  ROW(msg_reply_data_append,            kAnswering,                 500, 50),
  ROW(msg_reply,                        kAnswering,                 500),
  ROW(msg_reject,                       kAnswering,                 500, 50),
  ROW(msg_cycles_available128,          kWithCycles,                500),
  ROW(msg_cycles_refunded128,           kReply | kReject,           500),
  ROW(msg_cycles_accept128,             kWithCycles,                500),
  ROW(cycles_burn128,                   kReplicated & ~kStart,      500),
  ROW(canister_self_size,               kNotStart,                  500),
  ROW(canister_self_copy,               kNotStart,                  500, 1),
  ROW(canister_cycle_balance128,        kNotStart,                  500),
  ROW(canister_liquid_cycle_balance128, kNotStart,                  500),
  ROW(canister_status,                  kNotStart,                  500),
  ROW(canister_version,                 kNotStart,                  500),
  ROW(subnet_self_size,                 kNotStart,                  500),
  ROW(subnet_self_copy,                 kNotStart,                  500, 1),
  ROW(subnet_self_node_count,           kNotStart,                  500),
  ROW(msg_method_name_size,             kInspect,                   500),
  ROW(msg_method_name_copy,             kInspect,                   500, 1),
  ROW(accept_message,                   kInspect,                   500),
  ROW(call_new,                         kCalling,                   1500, 1),
  ROW(call_on_cleanup,                  kCalling,                   500),
  ROW(call_data_append,                 kCalling,                   500, 50),
  ROW(call_with_best_effort_response,   kCalling,                   500),
  ROW(call_cycles_add128,               kCalling & kReplicated,     500),
  ROW(call_perform,                     kCalling,                   5000),
  ROW(stable64_size,                    kAlways,                    0),
  ROW(stable64_grow,                    kAlways,                    100),
  ROW(stable64_write,                   kAlways,                    20, 1),
  ROW(stable64_read,                    kAlways,                    20, 1),
  ROW(root_key_size,                    kReplicated & ~kStart,      500),
  ROW(root_key_copy,                    kReplicated & ~kStart,      500, 1),
  ROW(certified_data_set,               kChanging & ~kCleanup,      500, 1),
  ROW(data_certificate_present,         kNotStart,                  500),
  ROW(data_certificate_size,            kQuery | kCompositeQuery,   500),
  ROW(data_certificate_copy,            kQuery | kCompositeQuery,   500, 1),
  ROW(time,                             kNotStart,                  500),
  ROW(global_timer_set,                 kChanging,                  500),
  ROW(performance_counter,              kAlways,                    200),
  ROW(is_controller,                    kAlways,                    1000, 1),
  ROW(in_replicated_execution,          kAlways,                    500),
  ROW(cost_call,                        kAlways,                    500),
  ROW(cost_create_canister,             kAlways,                    500),
  ROW(cost_http_request,                kAlways,                    500),
  ROW(cost_sign_with_ecdsa,             kAlways,                    500, 1),
  ROW(cost_sign_with_schnorr,           kAlways,                    500, 1),
  ROW(cost_vetkd_derive_key,            kAlways,                    500, 1),
  ROW(env_var_count,                    kNotStart,                  500),
  ROW(env_var_name_size,                kNotStart,                  500),
  ROW(env_var_name_copy,                kNotStart,                  500, 1),
  ROW(env_var_name_exists,              kNotStart,                  500),
  ROW(env_var_value_size,               kNotStart,                  500),
  ROW(env_var_value_copy,               kNotStart,                  500, 1),
  ROW(debug_print,                      kAlways,                    100, 0, kLogged, kEchoed),
  ROW(trap,                             kAlways,                    500, 1, kLogged),
  ROW(mint_cycles128,                   kCalling & kReplicated,     0),
  ROW(cost_http_request_v2,             kAlways,                    10000),
  ROW32(msg_cycles_available,           kWithCycles,                500),
  ROW32(msg_cycles_refunded,            kReply | kReject,           500),
  ROW32(msg_cycles_accept,              kWithCycles,                500),
  ROW32(canister_cycle_balance,         kNotStart,                  500),
  ROW32(call_cycles_add,                kCalling & kReplicated,     500),
  ROW32(stable_size,                    kAlways,                    0),
  ROW32(stable_grow,                    kAlways,                    100),
  ROW32(stable_write,                   kAlways,                    20, 1),
  ROW32(stable_read,                    kAlways,                    20, 1)
);
// clang-format on

#undef ROW32
#undef ROW
#undef BIND

}  // namespace tally::abi
