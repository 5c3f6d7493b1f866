// The management canister, aaaaa-aa.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// Why the subnet does not take a user's call. If it does, the canister that the call names has paid for it.
std::optional<Reject> admit_to_management(Driver& driver, Message& request);

/// Runs a call, and posts its response now or later. What a hook throws, other than Error, comes out after that.
void manage(Driver& driver, Message& request);

Payload query_management(Driver& driver, Message& request);

}  // namespace tally::runtime
