#include "tools/server/routing.hpp"

#include <fmt/core.h>

#include "tally/candid.hpp"

namespace tally::server {
namespace {

[[noreturn]] void unroutable(std::string_view cause) { fail_as("BadIngressMessage", cause); }

bool is_provisional_creation(const Call& call) {
  return call.canister == Principal::management() && call.method == "provisional_create_canister_with_cycles";
}

/// The canister that a call is for, or about. The management canister stands for a new one that may have any id.
/// Throws Error if the argument of a management call names none.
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
    unroutable(fmt::format(
        "The effective canister ID {} does not belong to an existing subnet and it is not a mainnet canister ID.",
        canister.text()));
  }
  if (kind->kind == SubnetKind::nns) {
    unroutable(fmt::format(
        "The effective canister ID {} belongs to the NNS subnet on the IC mainnet for which PocketIC provides a "
        "`SubnetKind`: please set up your PocketIC instance with a subnet of that `SubnetKind`.",
        canister.text()));
  }
  instance.topology.add(instance.subnet, *kind);
  instance.clock.tick();
}

Principal subnet_for(Instance& instance, const Call& call, const Principal& effective_id) {
  const Subnet& subnet = instance.subnet;
  if (range_of_subnet(subnet, effective_id) != nullptr) return effective_id;
  if (const IdRange* range = range_of_canister(subnet, effective_id)) return range->subnet;
  if (!is_provisional_creation(call))
    unroutable(fmt::format("Canister {} does not belong to any subnet.", effective_id.text()));
  if (effective_id == Principal::management())
    return range_of_canister(subnet, instance.topology.default_effective_id())->subnet;
  add_main_network_subnet(instance, effective_id);
  return range_of_canister(subnet, effective_id)->subnet;
}

/// Null if the request leaves it to the server.
const Json* effective_principal(const Json& request) {
  const Json* effective = optional_member(request, "effective_principal");
  if (effective == nullptr || *effective == "None") return nullptr;
  if (!effective->contains("SubnetId") && !effective->contains("CanisterId"))
    mistyped("effective_principal", "None, a SubnetId or a CanisterId");
  return effective;
}

}  // namespace

RoutedCall route(Instance& instance, const Json& request) {
  RoutedCall routed{read_call(request), {}, {}};
  Call& call = routed.call;
  const Json* effective = effective_principal(request);
  Principal subject;
  try {
    subject = subject_of(call);
  } catch (const Error& error) {
    // With an effective principal, it is for the subnet to judge the argument.
    if (effective == nullptr) unroutable(fmt::format("Error decoding candid: {}", error.what()));
  }

  if (effective != nullptr && effective->contains("SubnetId")) {
    routed.subnet = principal_member(*effective, "SubnetId");
    if (range_of_subnet(instance.subnet, routed.subnet) == nullptr)
      unroutable(fmt::format("Subnet with ID {} not found", routed.subnet.text()));
  } else {
    routed.subnet =
        subnet_for(instance, call, effective != nullptr ? principal_member(*effective, "CanisterId") : subject);
  }
  if (call.canister == Principal::management()) call.effective_id = routed.subnet;

  const IdRange* home = range_of_canister(instance.subnet, subject);
  if (home != nullptr && home->subnet != routed.subnet && !is_provisional_creation(call))
    routed.refusal = Reject{ErrorCode::canister_not_found, fmt::format("Canister {} not found", subject.text())};
  return routed;
}

}  // namespace tally::server
