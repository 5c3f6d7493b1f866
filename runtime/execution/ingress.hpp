// The way in for a user's call.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// A user's call as a message, with a root of its own.
Message request_of(Call&& call);

/// Why the subnet does not take a call to a canister, if it does not. It runs `inspect_message`.
std::optional<Reject> admit(Driver& driver, const Message& request);

}  // namespace tally::runtime
