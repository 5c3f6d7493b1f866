// tally-server's command line. It has three forms: PocketIC's, `--live`, and that of the launcher which `icp` runs.
#pragma once

#include "tools/server/environment.hpp"
#include "tools/server/network.hpp"

namespace tally::server {

/// The exit status for a mistake in the flags, a failed start, or a state that could not be saved.
inline constexpr int kFailureStatus = 2;

struct Flags {
  ServerOptions server;
  /// Empty for a server that waits for PocketIC's clients to make instances.
  std::optional<NetworkOptions> network{};
  std::uint16_t control_port = 0;
  std::string port_file{};
  /// In seconds.
  std::optional<double> ttl{};
  std::optional<double> hard_ttl{};
};

/// Gives the exit status instead if it has printed the help, the version or a mistake in the flags. Throws Error.
std::variant<Flags, int> read_flags(int argc, char** argv);

}  // namespace tally::server
