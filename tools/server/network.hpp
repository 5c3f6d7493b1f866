// The local network: one live instance with a gateway, as `--live` and `icp` start it.
#pragma once

#include <filesystem>

#include "tools/server/pocket_ic/service.hpp"

namespace tally::server {

struct NetworkOptions {
  Address gateway{};
  std::vector<std::string> domains{};
  /// The kinds of its subnets as `icp` spells them, such as "verified-application". None means one application subnet.
  std::vector<std::string> subnets{};
  std::uint64_t artificial_delay_ms = 0;
  /// Empty if there is none.
  std::string state_folder{};
  /// Where the network writes status.json for `icp`, and `icp` lists its custom domains. Empty if there is none.
  std::string status_folder{};
};

/// Gives what PocketIC's route would say of the new instance. Throws Error.
Json start_network(Service& service, const NetworkOptions& options);
std::uint16_t gateway_port(const Json& network);
/// Tells `icp` that the network is ready. Throws Error.
void write_status(const std::filesystem::path& folder, const Json& network, std::uint16_t control_port);

}  // namespace tally::server
