// The table of methods, and who may call each.
#include "runtime/management/management.hpp"

#include <algorithm>
#include <cassert>

#include "runtime/execution/ingress.hpp"
#include "runtime/management/call.hpp"

namespace tally::runtime {
namespace {

using management::ManagementCall;

/// How a method may be called, as bits of a set.
enum Way : u8 { kFromCanister = 1, kFromUser = 2, kAsQuery = 4, kUpdate = kFromCanister | kFromUser };

/// Who may call a method.
enum Who : u8 {
  /// No permission is checked, and no canister pays for a user's call.
  kAnyone,
  kControllers,
  kControllersOrItself,
  kControllersOrAdmins,
  kStatusViewers,
  kLogViewers,
  kSnapshotViewers,
  /// Any canister, and of the users only the subnet's admins.
  kCanistersOrAdmins,
  kAdmins,
};

struct Row {
  std::string_view name;
  management::Method* run;
  u8 ways;
  Who who;
  /// The field that names the canister.
  std::string_view target = "canister_id";

  [[nodiscard]] bool names_canister() const { return who != kAnyone && who != kCanistersOrAdmins && who != kAdmins; }
};

#define ROW(name, ...) \
  Row { #name, &management::name, __VA_ARGS__ }
// clang-format off
constexpr std::array kMethods{
    ROW(create_canister,                         kUpdate,                  kCanistersOrAdmins),
    ROW(provisional_create_canister_with_cycles, kUpdate,                  kAnyone),
    ROW(provisional_top_up_canister,             kUpdate,                  kAnyone),
    ROW(deposit_cycles,                          kFromCanister,            kAnyone),
    ROW(update_settings,                         kUpdate,                  kControllers),
    ROW(start_canister,                          kUpdate,                  kControllersOrAdmins),
    ROW(stop_canister,                           kUpdate,                  kControllersOrAdmins),
    ROW(delete_canister,                         kUpdate,                  kControllersOrAdmins),
    ROW(install_code,                            kUpdate,                  kControllers),
    ROW(install_chunked_code,                    kUpdate,                  kControllers, "target_canister"),
    ROW(uninstall_code,                          kUpdate,                  kControllersOrAdmins),
    ROW(upload_chunk,                            kUpdate,                  kControllersOrItself),
    ROW(stored_chunks,                           kUpdate,                  kControllersOrItself),
    ROW(clear_chunk_store,                       kUpdate,                  kControllersOrItself),
    ROW(take_canister_snapshot,                  kUpdate,                  kControllers),
    ROW(load_canister_snapshot,                  kUpdate,                  kControllers),
    ROW(list_canister_snapshots,                 kUpdate,                  kSnapshotViewers),
    ROW(delete_canister_snapshot,                kUpdate,                  kControllers),
    ROW(read_canister_snapshot_metadata,         kUpdate,                  kSnapshotViewers),
    ROW(read_canister_snapshot_data,             kUpdate,                  kSnapshotViewers),
    ROW(upload_canister_snapshot_metadata,       kUpdate,                  kControllers),
    ROW(upload_canister_snapshot_data,           kUpdate,                  kControllers),
    ROW(canister_status,                         kUpdate | kAsQuery,       kStatusViewers),
    ROW(canister_metrics,                        kUpdate | kAsQuery,       kControllersOrAdmins),
    ROW(canister_info,                           kFromCanister | kAsQuery, kAnyone),
    ROW(canister_metadata,                       kFromCanister,            kAnyone),
    ROW(fetch_canister_logs,                     kFromCanister | kAsQuery, kLogViewers),
    ROW(list_canisters,                          kFromCanister | kAsQuery, kAdmins),
    ROW(subnet_info,                             kFromCanister,            kAnyone),
    ROW(subnet_metrics,                          kFromCanister,            kAnyone),
    ROW(node_metrics_history,                    kFromCanister,            kAnyone),
    ROW(raw_rand,                                kFromCanister,            kAnyone),
    ROW(http_request,                            kFromCanister,            kAnyone),
    ROW(flexible_http_request,                   kFromCanister,            kAnyone),
    ROW(ecdsa_public_key,                        kFromCanister,            kAnyone),
    ROW(sign_with_ecdsa,                         kFromCanister,            kAnyone),
    ROW(schnorr_public_key,                      kFromCanister,            kAnyone),
    ROW(sign_with_schnorr,                       kFromCanister,            kAnyone),
    ROW(vetkd_public_key,                        kFromCanister,            kAnyone),
    ROW(vetkd_derive_key,                        kFromCanister,            kAnyone),
};
// clang-format on
#undef ROW

const Row& find_row(const Message& request, Way way) {
  const auto* row = std::ranges::find(kMethods, request.method, &Row::name);
  if (row == kMethods.end()) {
    const std::string message = fmt::format("Management canister has no method '{}' in tally", request.method);
    throw Refusal{*failure_for(request.origin, {ErrorCode::canister_method_not_found, message}).reject};
  }
  if ((row->ways & way) != 0) return *row;
  if (way == kAsQuery) refuse(ErrorCode::canister_method_not_found, "Query method {} not found.", request.method);
  assert(way == kFromUser && "a canister may call every method");
  refuse(ErrorCode::canister_rejected_message, "ic00 method {} can not be called via ingress messages", request.method);
}

void check_admin(const Row& row, ManagementCall& call) {
  if (row.who == kCanistersOrAdmins && call.is_from_canister()) return;
  const HostSubnet& host_subnet = call.own_subnet();
  if (host_subnet.is_admin(call.caller())) return;
  if (!host_subnet.range.admins.empty())
    refuse(ErrorCode::invalid_subnet_admin, "Only the subnet admins can call ic00 method {}", row.name);
  if (row.who == kAdmins)
    refuse(ErrorCode::canister_rejected_message, "{} is only available on subnets with subnet admins", row.name);
  refuse(ErrorCode::canister_rejected_message, "Only canisters can call ic00 method {}", row.name);
}

/// Throws Refusal unless the caller may use the method. `is_submission` changes only the wording, which a replica has
/// shorter for some users whom it turns away before queueing their call.
void check_caller(const Row& row, ManagementCall& call, bool is_submission) {
  if (row.who == kAnyone) return;
  if (!row.names_canister()) return check_admin(row, call);
  Canister& canister = call.canister(row.target);
  const Principal& caller = call.caller();
  // So that anybody can put the real canister in a stand-in's place. A mere look changes nothing.
  const bool only_looks =
      row.who == kStatusViewers || row.who == kLogViewers || row.who == kSnapshotViewers || (row.ways & kAsQuery) != 0;
  if (canister.is_built_in && only_looks) return;
  if (canister.is_built_in && is_submission) canister.settings.controllers = {caller};
  if (canister.is_controller(caller)) return;
  const Settings& settings = canister.settings;
  const HostSubnet& host_subnet = canister.host_subnet;
  switch (row.who) {
    case kLogViewers:
      if (canister.allows(settings.log_visibility, caller)) return;
      refuse(ErrorCode::canister_rejected_message, "Caller {} is not allowed to access canister logs", caller.text());
    case kSnapshotViewers:
      if (canister.allows(settings.snapshot_visibility, caller)) return;
      refuse(ErrorCode::canister_rejected_message, "Caller {} is not allowed to call {}", caller.text(), row.name);
    case kStatusViewers:
      if (caller == canister.id || host_subnet.is_admin(caller) || canister.allows(settings.status_visibility, caller))
        return;
      if (host_subnet.release.has_status_error)
        refuse(ErrorCode::canister_status_access_denied, "Caller {} is not allowed to read the canister status",
               caller.text());
      [[fallthrough]];
    case kControllersOrAdmins:
      if (host_subnet.is_admin(caller)) return;
      management::refuse_stranger(canister, caller,
                                  host_subnet.range.admins.empty()
                                      ? ErrorCode::canister_invalid_controller
                                      : ErrorCode::canister_invalid_controller_or_subnet_admin);
    default:
      if (row.who == kControllersOrItself && caller == canister.id) return;
      if (!is_submission) management::refuse_stranger(canister, caller);
      refuse(ErrorCode::canister_invalid_controller, "Only controllers of canister {} can call ic00 method {}",
             canister.id.text(), row.name);
  }
}

/// A small change of settings is paid for once it applies, so that a frozen canister can lower its threshold.
bool pays_afterwards(const Message& request) {
  constexpr std::size_t kLargestArgument = 366;
  return request.is_ingress() && request.method == "update_settings" &&
         request.payload.bytes.size() <= kLargestArgument;
}

management::Outcome run(Driver& driver, Message& request, Way way) try {
  const Row& row = find_row(request, way);
  ManagementCall call(driver, request);
  check_caller(row, call, false);
  if (way != kFromUser || !pays_afterwards(request)) return row.run(call);
  Canister& payer = call.canister();
  const auto pay = [&] { payer.account.charge(ingress_fee(payer.host_subnet, request), CyclesCause::ingress); };
  try {
    management::Outcome outcome = row.run(call);
    pay();
    return outcome;
  } catch (const Refusal&) {
    pay();
    throw;
  }
} catch (const Refusal& refusal) {
  return Payload{.reject = refusal.reject};
} catch (const vm::UnreadablePage&) {
  driver.world().cancel_for(std::current_exception());
  return Payload::rejected(ErrorCode::canister_wasm_engine_error, host_failure());
} catch (const Error&) {
  return Payload::rejected(ErrorCode::canister_wasm_engine_error, host_failure());
} catch (const std::bad_alloc&) {
  return Payload::rejected(ErrorCode::canister_out_of_memory, "The host is out of memory");
}

}  // namespace

std::optional<Reject> admit_to_management(Driver& driver, Message& request) try {
  const Row& row = find_row(request, kFromUser);
  ManagementCall call(driver, request);
  // Even a call that needs nothing of it here is refused at once if it is not Candid.
  call.argument();
  Canister* payer = row.names_canister() ? &call.canister(row.target) : nullptr;
  const Cycles fee = ingress_fee(payer != nullptr ? payer->host_subnet : call.own_subnet(), request);
  if (pays_afterwards(request)) payer = nullptr;
  if (payer != nullptr) expect_funds(*payer, fee, request);
  check_caller(row, call, true);
  if (payer != nullptr) payer->account.charge(fee, CyclesCause::ingress);
  return std::nullopt;
} catch (const Refusal& refusal) {
  return refusal.reject;
}

void manage(Driver& driver, Message& request) {
  management::Outcome outcome;
  try {
    outcome = run(driver, request, request.is_ingress() ? kFromUser : kFromCanister);
  } catch (...) {
    driver.subnet().post(request.respond(Payload::rejected(ErrorCode::canister_wasm_engine_error, host_failure())));
    throw;
  }
  if (outcome) driver.subnet().post(request.respond(std::move(*outcome)));
}

bool is_management_query(std::string_view method) {
  const auto* row = std::ranges::find(kMethods, method, &Row::name);
  return row != kMethods.end() && (row->ways & (kAsQuery | kFromUser)) == kAsQuery;
}

Payload query_management(Driver& driver, Message& request) {
  management::Outcome outcome = run(driver, request, kAsQuery);
  assert(outcome && "no query answers later");
  return std::move(*outcome);
}

}  // namespace tally::runtime
