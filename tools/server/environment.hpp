// The settings that tally-server takes from its environment, since its clients choose its flags.
#pragma once

#include <string>

#include "tools/server/instance/server_options.hpp"

namespace tally::server {

// Each throws Error, naming the variable.

/// What `--version` reports, such as "16.1.0".
std::string reported_version();
/// All but the profile.
ServerOptions options_from_environment();
WantedProfile wanted_profile();

}  // namespace tally::server
