// Gives a canister what its project says about it: the init argument and the settings.
#pragma once

#include "tally/subnet.hpp"
#include "tools/cli/project/artifact.hpp"

namespace tally::cli {

/// The argument of an installation for which the user has given none: the project's, or else no value. Throws Error
/// with the place. `other_way` says how the user could have given one, such as "--init-arg".
Bytes default_argument(const Located& place, const Artifact& artifact, InstallMode mode, std::string_view other_way);

/// Applies the project's settings, and prints a warning for each key that has no effect.
void apply_settings(Subnet& subnet, const Principal& canister, const Located& place);

}  // namespace tally::cli
