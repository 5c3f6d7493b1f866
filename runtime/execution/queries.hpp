// Query calls, which run at once and keep no change.
#pragma once

#include <functional>

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// Answers a query to the management canister.
using ManagementQuery = std::function<Payload(Message& request)>;

Response run_query(Driver& driver, const Call& call, const ManagementQuery& ask_management);

}  // namespace tally::runtime
