#include "runtime/management/call.hpp"

#include "runtime/state/billing.hpp"

namespace tally::runtime::management {

Argument ManagementCall::argument() {
  static const candid::Value kNothing;
  try {
    if (arguments_.empty()) arguments_ = candid::decode(request_.payload.bytes);
  } catch (const Error& error) {
    Argument(kNothing, request_.method).fail(error.what());
  }
  if (arguments_.empty()) Argument(kNothing, request_.method).fail("it takes one argument");
  return {arguments_[0], request_.method};
}

Canister& ManagementCall::canister(std::string_view field) {
  const Principal id = argument()[field].principal();
  if (Canister* found = subnet().find(id)) return *found;
  if (is_from_canister() && subnet().subnet_of(id) == nullptr) {
    refuse(ErrorCode::canister_not_found, "Unable to route management canister request {}: no subnet hosts canister {}",
           request_.method, id.text());
  }
  throw Refusal{canister_not_found(id)};
}

const HostSubnet& ManagementCall::own_subnet() const {
  const std::shared_ptr<const UserDetails>& details = request_.origin.details;
  const Principal& place = details && details->effective_id ? *details->effective_id : caller();
  const HostSubnet* host_subnet = subnet().topology().find(place);
  if (host_subnet == nullptr) host_subnet = subnet().subnet_of(place);
  return host_subnet != nullptr ? *host_subnet : subnet().topology().first();
}

Author ManagementCall::author() {
  Author author{caller(), is_from_canister()};
  const std::optional<Argument> given = argument().optional("sender_canister_version");
  if (!given || !is_from_canister()) return author;
  author.version = given->nat64();
  if (*author.version == request_.origin.caller_version) return author;
  const std::string message = fmt::format(
      "Management canister call payload includes sender canister version {} that does not match the actual sender "
      "canister version {}.",
      *author.version, request_.origin.caller_version);
  throw Refusal{*failure_for(request_.origin, {ErrorCode::canister_contract_violation, message}).reject};
}

void ManagementCall::expect_attached(Cycles fee) const {
  if (request_.cycles.amount() >= fee) return;
  refuse(ErrorCode::canister_rejected_message, "{} request sent with {} cycles, but {} cycles are required.",
         request_.method, cycles_text(request_.cycles.amount()), cycles_text(fee));
}

void ManagementCall::pay_for_work(Canister& canister, u64 instructions, u64 growth, std::string_view work) const {
  Footprint after = footprint(canister);
  after.usage += growth;
  if (const u64 uncovered = growth_beyond_allocation(canister, after.usage - growth, after.usage); uncovered != 0) {
    if (const Cycles missing = shortfall(canister, 0, after); missing != 0)
      throw Refusal{cannot_grow(uncovered, missing)};
  }
  const Cycles fee = canister.host_subnet.tariff.instructions(instructions, false);
  if (const Cycles missing = fee != 0 ? shortfall(canister, fee, after) : 0; missing != 0)
    refuse(ErrorCode::canister_out_of_cycles, "{} failed with: `{}`", work,
           out_of_cycles(canister, missing, caller()).message);
  canister.account.charge(fee, CyclesCause::installation);
}

void ManagementCall::changed(Canister& canister) const {
  ++canister.version;
  subnet().react(canister, request_.lineage.ticket);
}

void refuse_stranger(const Canister& canister, const Principal& caller, ErrorCode error) {
  std::string controllers;
  for (const Principal& controller : canister.settings.controllers) controllers += ' ' + controller.text();
  refuse(error, "Only the controllers of the canister {} can control it.\nCanister's controllers:{}\nSender's ID: {}",
         canister.id.text(), controllers, caller.text());
}

}  // namespace tally::runtime::management
