#include "tools/server/flags.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "tools/server/pocket_ic/settings.hpp"

namespace tally::server {
namespace {

constexpr double kDefaultTtl = 60;

constexpr const char* kFooter = R"(Environment:
  TALLY_PROFILE=FILE           write a profile of everything that runs, or its coverage as .lcov
  TALLY_PROFILE_FLAGS=FLAGS    --by-function, --innermost-lines, --no-source or --source-root DIR
  TALLY_COSTS=MODEL            ic-2025, ic-2026 or unit; by default that of the version
  TALLY_POCKET_IC_VERSION=X    the PocketIC to report and follow: 16.1.0 by default; canbench needs 13.0.0.
                               Before 16 it counts by ic-2025
  TALLY_SYSTEM_CANISTERS=DIR   the makers' Wasm of the ledgers or Internet Identity, in place of the stand-ins
  TALLY_ALLOW_OUTCALLS=1       the same as --allow-outcalls

Examples:
  POCKET_IC_BIN=$PWD/build/tally-server npm test
  ICP_CLI_NETWORK_LAUNCHER_PATH=$PWD/build/tally-server icp network start
  tally-server --live --port 4943 --state network-state)";

/// The flags as they were given.
struct Given {
  bool is_live = false;
  bool allows_outcalls = false;
  std::optional<std::uint16_t> port;
  std::string interface_version;
  NetworkOptions network;
};

/// These flags have the names that `icp` passes to its launcher.
CLI::App* add_network_flags(CLI::App& app, NetworkOptions& network, std::uint16_t& control_port) {
  CLI::App* group = app.add_option_group("For a local network");
  group->add_option("--state,--state-dir", network.state_folder, "Resume this folder, and save to it")
      ->type_name("DIR");
  group->add_option("--bind", network.gateway.ip, "The gateway's address")->type_name("IP")->capture_default_str();
  group->add_option("--gateway-port", network.gateway.port, "The same as --port");
  group->add_option("--config-port", control_port, "The port of PocketIC's routes; any free one by default");
  group->add_option("--domain", network.domains, "Serve this name too, beside localhost")->type_name("NAME");
  group->add_option("--subnet", network.subnets, "One of its subnets; `application` by default")->type_name("KIND");
  group->add_option("--artificial-delay-ms", network.artificial_delay_ms, "The least time between rounds");
  group->add_flag("--ii")->description("Serve a sign-in page at id.ai.localhost, as every local network does");
  group->add_option("--status-dir", network.status_folder, "Write status.json here when ready")->type_name("DIR");
  return group;
}

/// A newer client may pass more flags, and its user cannot take them away. So they get only a warning.
void warn_of_unknown_flags(const std::vector<std::string>& others) {
  if (!others.empty())
    log("warning", fmt::format("these flags are unknown, and have no effect: {}", fmt::join(others, " ")));
}

/// Refuses an interface of another version.
void check_launcher_flags(const Given& given, std::vector<std::string> others) {
  if (!given.interface_version.starts_with("1."))
    throw Error(
        fmt::format("--interface-version: tally-server speaks version 1, and not {:.100}", given.interface_version));
  // --verbose asks for PocketIC's own log. Canisters' prints and the server's errors are always written.
  std::erase(others, "--verbose");
  warn_of_unknown_flags(others);
}

void refuse_flags_for_system_canisters(const std::vector<std::string>& others) {
  for (const std::string& flag : others) {
    const std::string name = flag.substr(0, flag.find('='));
    if (name == "--nns" || name == "--bitcoind-addr" || name == "--dogecoind-addr") refuse_system_canisters(name);
  }
}

}  // namespace

std::variant<Flags, int> read_flags(int argc, char** argv) {
  // Before the flags, so that a client which asks for --version first learns of a bad setting there.
  Flags flags{options_from_environment()};
  Given given;
  CLI::App app("A local network for `icp`, agents and browsers, or a server that PocketIC's clients start.",
               "tally-server");
  app.allow_extras();
  app.footer(kFooter);
  app.set_version_flag("--version", "pocket-ic-server " + reported_version());
  app.add_flag("--live", given.is_live, "Be a local network, and print its address");
  app.add_option("-p,--port", given.port, "On 127.0.0.1; any free one by default");
  app.add_option("--port-file", flags.port_file, "Write the port here, and remove the file on exit")->type_name("FILE");
  app.add_option("--ttl", flags.ttl, "Exit after this long without a request; 60 unless it is a local network")
      ->type_name("SECONDS");
  app.add_option("--hard-ttl", flags.hard_ttl, "Exit after this long in any case")->type_name("SECONDS");
  app.add_flag("--allow-outcalls", given.allows_outcalls, "In live mode, make canisters' HTTPS outcalls for real");
  app.add_option("--interface-version", given.interface_version, "Be the network launcher of `icp`, which passes this");
  CLI::App* network_flags = add_network_flags(app, given.network, flags.control_port);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kFailureStatus;
  }

  const bool is_launcher = !given.interface_version.empty();
  if (is_launcher || given.is_live) {
    const std::vector<std::string> others = app.remaining(true);
    refuse_flags_for_system_canisters(others);
    if (is_launcher) check_launcher_flags(given, others);
    if (!is_launcher && !others.empty())
      throw Error(fmt::format("there is no flag {:.100}; see --help", others.front()));
    if (given.port && network_flags->count("--gateway-port") != 0)
      throw Error("give --port or --gateway-port, and not both");
    if (given.port) given.network.gateway.port = *given.port;
    flags.network = std::move(given.network);
  } else {
    warn_of_unknown_flags(app.remaining(true));
    for (const CLI::Option* flag : network_flags->get_options()) {
      if (flag->count() != 0) log("warning", fmt::format("{} has no effect without --live", flag->get_name()));
    }
    flags.control_port = given.port.value_or(0);
    flags.ttl = flags.ttl.value_or(kDefaultTtl);
  }
  flags.server.reaches_network |= given.allows_outcalls;
  flags.server.profile = wanted_profile();
  return flags;
}

}  // namespace tally::server
