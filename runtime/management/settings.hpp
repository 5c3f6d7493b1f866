// A canister's settings, as the management canister takes and gives them.
#pragma once

#include "runtime/management/call.hpp"

namespace tally::runtime {

/// Sorts the variables, as the replica does. Throws Refusal if they break a limit, or repeat a name.
std::vector<EnvironmentVariable> checked_environment(std::vector<EnvironmentVariable> environment);
/// The specification's hash of a map from their names to their values.
Hash hash_of(std::span<const EnvironmentVariable> environment);

/// Applies a `settings` record to the canister. If it cannot, it throws Refusal and changes nothing.
void change_settings(management::ManagementCall& call, Canister& canister, const Argument& changes);
candid::Value to_value(const Settings& settings);

}  // namespace tally::runtime
