// A canister's settings and status, as the management canister takes and gives them.
#pragma once

#include "runtime/state/canister.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

/// `changes` may be null. Throws Error for a value out of its range.
Settings changed_settings(Settings settings, const candid::Value* changes);

candid::Value status_of(const Canister& canister);
u64 size_of(const CanisterSnapshot& snapshot);

}  // namespace tally::runtime
