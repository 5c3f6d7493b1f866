// Where an instance's subnets come from: nowhere, its `state_dir`, or the state that `FromPath` names.
#pragma once

#include "tools/server/instance/instance_folder.hpp"
#include "tools/server/instance/server_options.hpp"
#include "tools/server/instance/topology.hpp"

namespace tally::server {

/// `folder` is null without a `state_dir`. Throws Error.
Subnet make_subnet(Topology& topology, const ServerOptions& server, InstanceFolder* folder);

}  // namespace tally::server
