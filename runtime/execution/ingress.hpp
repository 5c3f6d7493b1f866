// The way in for a user's call.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// A user's call as a message.
Message request_of(Call&& call);

/// The fee for receiving a user's call. Throws Refusal if the call is too large for the subnet.
Cycles ingress_fee(const HostSubnet& host_subnet, const Principal& callee, const Principal& sender,
                   std::string_view method, ByteView argument);
inline Cycles ingress_fee(const HostSubnet& host_subnet, const Message& request) {
  return ingress_fee(host_subnet, request.to, request.origin.caller, request.method, request.payload.bytes);
}
/// Throws Refusal unless the canister can pay that fee.
void expect_funds(Canister& payer, Cycles fee, const Message& request);

/// Decides whether the subnet takes a user's call to a canister, which may run `inspect_message`. It gives the reject
/// if not. Otherwise it charges the canister the fee, and gives nothing.
std::optional<Reject> admit(Driver& driver, const Message& request);

}  // namespace tally::runtime
