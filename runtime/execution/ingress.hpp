// The way in for a user's call.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// A user's call as a message, with a root of its own.
Message request_of(Call&& call);

/// The fee for receiving it. Throws Refusal if it is too large for the subnet.
Cycles ingress_fee(const Home& home, const Message& request);
/// Throws Refusal unless the canister can pay that fee.
void expect_funds(Canister& payer, Cycles fee, const Message& request);

/// Why the subnet does not take a call to a canister. If it does, after `inspect_message`, the canister has paid for
/// it.
std::optional<Reject> admit(Driver& driver, const Message& request);

}  // namespace tally::runtime
