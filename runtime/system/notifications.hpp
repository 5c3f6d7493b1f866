// The minting canister's methods that turn a payment of ICP into cycles.
#pragma once

#include "runtime/system/built_in.hpp"

namespace tally::runtime {

/// The cycles for a hundred-millionth of an ICP, which is also ten thousand times its price in XDR.
inline constexpr u64 kCyclesPerE8 = 35'200;

std::vector<BuiltInMethod> notification_methods();

/// The subnet that a `SubnetSelection` asks for, which may be null. Empty if none fits.
std::optional<Principal> selected_subnet(const SubnetOptions& subnets, const candid::Value* selection);

}  // namespace tally::runtime
