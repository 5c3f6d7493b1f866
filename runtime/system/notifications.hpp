// The minting canister's methods that turn a payment of ICP into cycles.
#pragma once

#include "runtime/system/built_in.hpp"

namespace tally::runtime {

/// The cycles for a hundred-millionth of an ICP, which is also ten thousand times its price in XDR.
inline constexpr u64 kCyclesPerE8 = 35'200;

std::vector<BuiltInMethod> notification_methods();

/// Whom to call for a canister on the subnet that the argument's `subnet_selection` or `subnet_type` asks for. Empty if
/// none fits.
std::optional<Principal> creator_for(const BuiltInCall& call, const candid::Value& arg);

}  // namespace tally::runtime
