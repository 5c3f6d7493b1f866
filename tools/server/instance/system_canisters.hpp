// An instance's system canisters: the makers' own where the user has their Wasm, and otherwise the built-in stand-ins.
#pragma once

#include <filesystem>

#include "tools/server/instance/settings.hpp"

namespace tally::server {

/// The canister that has the pages of Internet Identity, and the one that had them too in earlier releases.
const Principal& identity_frontend();
const Principal& identity_backend();

/// One module of the folder that TALLY_SYSTEM_CANISTERS names.
struct RealCanister {
  Principal id;
  std::string path;
  Bytes init_argument;
};

/// Throws Error if the folder has none, or a module that is not known by its name.
std::vector<RealCanister> read_real_canisters(const std::filesystem::path& folder);

/// Adds those that are wanted and not there yet. Throws Error.
void add_system_canisters(Subnet& subnet, const WantedSystemCanisters& wanted, const std::vector<RealCanister>& real);

}  // namespace tally::server
