// The Candid argument of `ic0.cost_http_request_v2`.
#pragma once

#include "abi/prices.hpp"

namespace tally::abi {

/// `nodes` is the size of the subnet, from which a flexible outcall has its defaults. Throws Error.
OutcallUsage read_outcall_usage(ByteView argument, u32 nodes);

/// How many answers a flexible outcall waits for if it does not say.
constexpr u32 default_min_responses(u32 nodes) { return 2 * nodes / 3 + 1; }

}  // namespace tally::abi
