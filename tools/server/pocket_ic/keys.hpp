// PocketIC's routes for subnets' keys and canisters' signatures.
#pragma once

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// The operation that gives a subnet's public key.
std::string pub_key(Instance& instance, const Json& request);

Reply verify_signature(const Json& request);

}  // namespace tally::server
