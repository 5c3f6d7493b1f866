// The management canister, aaaaa-aa.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// Decides whether the subnet takes a user's call, and gives the reject if not. The canister that the call names, if
/// any, pays the fee.
std::optional<Reject> admit_to_management(Driver& driver, Message& request);

/// Runs a call, and posts its response now or later. What a hook throws, other than Error, comes out after that.
void manage(Driver& driver, Message& request);

/// Whether a user can call the method as a query, and in no other way.
bool is_management_query(std::string_view method);
Payload query_management(Driver& driver, Message& request);

}  // namespace tally::runtime
