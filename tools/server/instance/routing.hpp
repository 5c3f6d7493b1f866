// Which of an instance's subnets gets a user's call.
#pragma once

#include "tools/server/instance/instance.hpp"

namespace tally::server {

class Unroutable : public Error {
 public:
  using Error::Error;
};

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

/// Follows the effective id, which may add a subnet of the main network. Throws Unroutable.
RoutedCall route(Instance& instance, Call given, const std::optional<EffectiveId>& effective);

/// As the instance's own, but for a call that its routing may have refused already.
std::variant<RequestId, Reject> submit(Instance& instance, const RoutedCall& routed, CallNumber number,
                                       std::optional<CallRequest> request = std::nullopt);
Response query(Instance& instance, const RoutedCall& routed, CallNumber number);

}  // namespace tally::server
