// Which of an instance's subnets gets a user's call.
#pragma once

#include "tools/server/instance.hpp"

namespace tally::server {

struct RoutedCall {
  Call call;
  Principal subnet;
  /// Set if the call is for a canister of another subnet than the one that its effective principal names.
  std::optional<Reject> refusal;
};

/// Reads a call and follows its effective principal, which may add a subnet of the main network. Throws Error.
RoutedCall route(Instance& instance, const Json& request);

}  // namespace tally::server
