// An instance's subnets, as PocketIC describes and deletes them.
#pragma once

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

Json describe_topology(Instance& instance);
std::string delete_subnet(Instance& instance, const Json& request);

/// Throws Error if there is none.
const IdRange& existing_range(const Subnet& subnet, const Principal& id);

}  // namespace tally::server
