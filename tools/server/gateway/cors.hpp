// The headers that let a page read a canister's response from another origin, as the network's gateways add them.
#pragma once

#include "tools/server/http/message.hpp"

namespace tally::server {

/// Adds those that the canister has left out. A reply to OPTIONS that is no answer to a preflight is replaced by one.
void allow_reading(const Request& request, Reply& reply);

}  // namespace tally::server
