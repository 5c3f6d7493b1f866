// The management canister, aaaaa-aa.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// Runs a call. Gives nothing if it has taken the request, to answer it later.
std::optional<Payload> manage(Driver& driver, Message& request, bool replicated);

/// Throws Error if the variables break a limit, or repeat a name. Sorts them, as the replica does.
void check_environment(std::vector<EnvironmentVariable>& environment);

void begin_outcall(Driver& driver, Message& request);
void answer_outcall(Driver& driver, u64 id, const HttpAnswer& answer);

}  // namespace tally::runtime
