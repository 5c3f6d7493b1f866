// Creating canisters, giving them cycles and settings, and starting, stopping and deleting them.
#include "runtime/execution/installation.hpp"
#include "runtime/management/call.hpp"
#include "runtime/management/replies.hpp"
#include "runtime/management/settings.hpp"
#include "runtime/state/billing.hpp"

namespace tally::runtime::management {
namespace {

using candid::Value;

/// PocketIC keeps the ids that it gives out apart from those that may be asked for.
void check_as_pocket_ic(const SubnetState& subnet, const HostSubnet& host_subnet, const Principal& id) {
  const HostSubnet* host = subnet.topology().route(id);
  if (host != nullptr && host->gives_out(id)) {
    refuse(ErrorCode::invalid_management_payload,
           "The `specified_id` {} is invalid because it belongs to the canister allocation ranges of the test "
           "environment.",
           id.text());
  }
  if (subnet.peek(id) != nullptr || host == &host_subnet) return;
  refuse(ErrorCode::canister_not_hosted_by_subnet,
         "Unsuccessful validation of specified ID: Specified CanisterId {} is not hosted by subnet {}.", id.text(),
         host_subnet.id().text());
}

const HostSubnet& subnet_for(ManagementCall& call, const Principal& id) {
  const HostSubnet* host = call.subnet().topology().route(id);
  const std::shared_ptr<const UserDetails>& details = call.request().origin.details;
  const bool is_strict = call.driver().options().pocket_ic_version.has_value();
  const bool is_addressed = is_strict && (call.is_from_canister() || (details && details->effective_id));
  const HostSubnet& host_subnet = host != nullptr && !is_addressed ? *host : call.own_subnet();
  if (is_strict) check_as_pocket_ic(call.subnet(), host_subnet, id);
  if (!canister_number(id))
    refuse(ErrorCode::canister_not_hosted_by_subnet, "Unsuccessful validation of specified ID: {} is no canister's id.",
           id.text());
  return host_subnet;
}

/// Gives a draft its settings and adds it to the subnet. It must have its cycles already, since those decide which
/// settings it can afford.
Payload complete(ManagementCall& call, std::unique_ptr<Canister> draft) {
  const Author author = call.author();
  draft->settings.controllers = {call.caller()};
  std::optional<Hash> environment_hash;
  if (const std::optional<Argument> settings = call.argument().optional("settings")) {
    change_settings(call, *draft, *settings);
    if (settings->optional("environment_variables")) environment_hash = hash_of(draft->settings.environment);
  }
  Payload reply = typed_reply("created", Value::record({{"canister_id", Value::principal(draft->id)}}));
  if (Canister* built_in = call.subnet().find(draft->id)) {
    uninstall(call.subnet(), *built_in, author);
    call.subnet().remove(*built_in);
  }
  call.subnet().add(std::move(draft), author, environment_hash);
  return reply;
}

}  // namespace

Outcome create_canister(ManagementCall& call) {
  Purse& attached = call.request().cycles;
  const HostSubnet& host_subnet = call.own_subnet();
  const Cycles fee = host_subnet.tariff.creation();
  if (attached.amount() < fee) {
    refuse(ErrorCode::insufficient_cycles_for_create_canister,
           "Creating a canister requires a fee of {} that is deducted from the canister's initial balance but only {} "
           "cycles were received with the create_canister request.",
           cycles_text(fee), cycles_text(attached.amount()));
  }
  std::unique_ptr<Canister> draft = call.subnet().draft(host_subnet, std::nullopt);
  // A draft that is dropped takes its account with it, so the caller then gets back all that it attached.
  const Purse before = attached;
  try {
    draft->account.charge(attached, fee, CyclesCause::creation);
    draft->account.deposit(attached);
    return complete(call, std::move(draft));
  } catch (...) {
    attached = before;
    throw;
  }
}

Outcome provisional_create_canister_with_cycles(ManagementCall& call) {
  const std::optional<Argument> amount = call.argument().optional("amount");
  const std::optional<Argument> id = call.argument().optional("specified_id");
  std::unique_ptr<Canister> draft = id ? call.subnet().draft(subnet_for(call, id->principal()), id->principal())
                                       : call.subnet().draft(call.own_subnet(), std::nullopt);
  SubnetState::endow(*draft, amount ? amount->nat128() : CanisterOptions{}.cycles);
  return complete(call, std::move(draft));
}

Outcome provisional_top_up_canister(ManagementCall& call) {
  Canister& canister = call.canister();
  canister.account.mint(call.argument()["amount"].nat128());
  call.subnet().react(canister, call.request().lineage.ticket);
  return empty_reply();
}

Outcome deposit_cycles(ManagementCall& call) {
  Canister& canister = call.canister();
  canister.account.deposit(call.request().cycles);
  call.subnet().react(canister, call.request().lineage.ticket);
  return empty_reply();
}

Outcome update_settings(ManagementCall& call) {
  Canister& canister = call.canister();
  const Author author = call.author();
  const Argument settings = call.argument()["settings"];
  change_settings(call, canister, settings);
  call.changed(canister);
  if (settings.optional("controllers"))
    call.subnet().record_change(canister, author, Change::ControllersChange{canister.settings.controllers});
  return empty_reply();
}

Outcome start_canister(ManagementCall& call) {
  Canister& canister = call.canister();
  canister.status = CanisterStatus::running;
  const std::string message = fmt::format("Canister {}'s stop request was cancelled.", canister.id.text());
  for (StopRequest& stop : std::exchange(canister.stop_requests, {}))
    call.subnet().post(stop.call.respond(Payload::rejected(ErrorCode::canister_stopping_cancelled, message)));
  call.changed(canister);
  return empty_reply();
}

Outcome stop_canister(ManagementCall& call) {
  Canister& canister = call.canister();
  if (canister.status == CanisterStatus::stopped) {
    call.changed(canister);
    return empty_reply();
  }
  canister.status = CanisterStatus::stopping;
  ++canister.version;
  const u64 ticket = call.request().lineage.ticket;
  canister.stop_requests.push_back({std::move(call.request()), call.subnet().time()});
  call.subnet().react(canister, ticket);
  return std::nullopt;
}

Outcome delete_canister(ManagementCall& call) {
  Canister& canister = call.canister();
  const std::string id = canister.id.text();
  if (call.caller() == canister.id)
    refuse(ErrorCode::canister_invalid_controller, "Canister {} cannot delete itself.", id);
  if (canister.status != CanisterStatus::stopped)
    refuse(ErrorCode::canister_not_stopped, "Canister {} must be stopped before it is deleted.", id);
  if (!canister.awaited_calls.empty()) {
    refuse(ErrorCode::canister_queue_not_empty,
           "Canister {} has messages in its queues and cannot be deleted now. Please retry after some time.", id);
  }
  call.subnet().remove(canister);
  return empty_reply();
}

}  // namespace tally::runtime::management
