// Gives a canister what its project says about it: the init argument and the settings.
#pragma once

#include "tally/subnet.hpp"
#include "tools/cli/session/artifact.hpp"

namespace tally::cli {

/// Reads and encodes it. Throws Error with the place.
Bytes project_init(const InitArgument& init, const Artifact& artifact);

/// Applies the project's settings, and prints a warning for each key that has no effect.
void apply_settings(Subnet& subnet, const Principal& canister, const Located& place);

}  // namespace tally::cli
