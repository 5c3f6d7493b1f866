// Which of an instance's subnets gets a user's call.
#pragma once

#include "tools/server/instance/instance.hpp"

namespace tally::server {

struct RoutedCall {
  Call call;
  Principal subnet;
  /// Set if the call is for a canister of another subnet than the one that its effective principal names.
  std::optional<Reject> refusal;
};

/// Where the sender says that a call should go.
struct EffectiveId {
  Principal id;
  bool is_subnet = false;
};

/// The canister that a call is for, or about. The management canister stands for a new one that may have any id.
/// Empty if the argument of a management call names none.
std::optional<Principal> find_subject(const Call& call);

/// Follows the effective id, which may add a subnet of the main network. Throws Error.
RoutedCall route(Instance& instance, Call given, const std::optional<EffectiveId>& effective);
/// The same for the JSON of a call.
RoutedCall route(Instance& instance, const Json& request);

}  // namespace tally::server
