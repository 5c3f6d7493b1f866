// Where an instance's subnets come from: nowhere, its folder, or a state that its settings name.
#pragma once

#include "tools/server/instance/instance_folder.hpp"
#include "tools/server/instance/server_options.hpp"
#include "tools/server/instance/settings.hpp"
#include "tools/server/instance/topology.hpp"

namespace tally::server {

struct Origin {
  /// What a folder is to say of the subnet. It has nothing that this server's own settings have changed.
  SubnetOptions description;
  Subnet subnet;
  /// Whether it comes from the instance's own folder.
  bool is_resumed = false;
};

/// `folder` may be null. Throws Error.
Origin make_subnet(const InstanceSettings& settings, const ServerOptions& server, Topology& topology,
                   InstanceFolder* folder);

}  // namespace tally::server
