// PocketIC's routes for subnets' keys and canisters' signatures.
#pragma once

#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// An operation.
std::string pub_key(Instance& instance, const Json& request);

Reply verify_signature(const Json& request);

/// In DER. It is the same in every instance.
ByteView root_key();

}  // namespace tally::server
