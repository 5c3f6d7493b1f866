#include "tools/server/instance/routing.hpp"

#include <fmt/core.h>

#include <cassert>

#include "tally/candid.hpp"

namespace tally::server {
namespace {

bool is_provisional_creation(const Call& call) {
  return call.canister == Principal::management() && call.method == "provisional_create_canister_with_cycles";
}

/// As `find_subject`, but throws Error if there is none.
Principal subject_of(const Call& call) {
  if (call.canister != Principal::management()) return call.canister;
  const candid::Values arguments = candid::decode(call.arg);
  if (arguments.empty()) throw Error("there is no argument");
  const candid::Value& record = arguments.front();
  if (!is_provisional_creation(call))
    return record.field(call.method == "install_chunked_code" ? "target_canister" : "canister_id").as_principal();
  const candid::Value* specified = record.optional_field("specified_id");
  return specified != nullptr ? specified->as_principal() : Principal::management();
}

void add_main_network_subnet(Instance& instance, const Principal& canister) {
  const std::optional<KindOfSubnet> kind = main_network_subnet(canister);
  if (!kind) {
    throw Unroutable(fmt::format(
        "The effective canister ID {} does not belong to an existing subnet and it is not a mainnet canister ID.",
        canister.text()));
  }
  if (kind->kind == SubnetKind::nns) {
    throw Unroutable(fmt::format(
        "The effective canister ID {} belongs to the NNS subnet on the IC mainnet for which PocketIC provides a "
        "`SubnetKind`: please set up your PocketIC instance with a subnet of that `SubnetKind`.",
        canister.text()));
  }
  instance.topology().add(instance.subnet(), *kind);
  instance.note_change();
  instance.clock().tick();
}

/// The subnet that has the effective id. As in PocketIC, creating a canister at an id of the main network adds the
/// subnet for that id.
Principal subnet_for(Instance& instance, const Call& call, const Principal& effective_id) {
  const Subnet& subnet = instance.subnet();
  if (subnet.find_range(effective_id) != nullptr) return effective_id;
  if (const IdRange* range = subnet.range_of(effective_id)) return range->subnet;
  if (!is_provisional_creation(call))
    throw Unroutable(fmt::format("Canister {} does not belong to any subnet.", effective_id.text()));
  if (effective_id == Principal::management())
    return subnet.range_of(instance.topology().default_effective_id())->subnet;
  add_main_network_subnet(instance, effective_id);
  const IdRange* added = subnet.range_of(effective_id);
  assert(added != nullptr);
  return added->subnet;
}

}  // namespace

std::optional<Principal> find_subject(const Call& call) try { return subject_of(call); } catch (const Error&) {
  return std::nullopt;
}

RoutedCall route(Instance& instance, Call given, const std::optional<EffectiveId>& effective) {
  RoutedCall routed{std::move(given), {}, {}};
  Call& call = routed.call;
  Principal subject;
  try {
    subject = subject_of(call);
  } catch (const Error& error) {
    // With an effective id, it is for the subnet to judge the argument.
    if (!effective) throw Unroutable(fmt::format("Error decoding candid: {}", error.what()));
  }

  if (effective && effective->is_subnet) {
    routed.subnet = effective->id;
    if (instance.subnet().find_range(routed.subnet) == nullptr)
      throw Unroutable(fmt::format("Subnet with ID {} not found", routed.subnet.text()));
  } else {
    routed.subnet = subnet_for(instance, call, effective ? effective->id : subject);
  }
  if (call.canister == Principal::management()) call.effective_id = routed.subnet;

  const IdRange* home = instance.subnet().range_of(subject);
  if (home != nullptr && home->subnet != routed.subnet && !is_provisional_creation(call))
    routed.refusal = Reject{ErrorCode::canister_not_found, fmt::format("Canister {} not found", subject.text())};
  return routed;
}

std::variant<RequestId, Reject> submit(Instance& instance, const RoutedCall& routed, CallNumber number,
                                       std::optional<CallRequest> request) {
  if (!routed.refusal) return instance.submit(routed.call, number, request);
  instance.calls().refuse(number, *routed.refusal);
  return *routed.refusal;
}

Response query(Instance& instance, const RoutedCall& routed, CallNumber number) {
  if (!routed.refusal) return instance.query(routed.call, number);
  instance.calls().refuse(number, *routed.refusal);
  return {routed.refusal, {}};
}

}  // namespace tally::server
