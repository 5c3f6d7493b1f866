// The module and the encoded arguments that MODULE METHOD [ARGS] and their flags stand for.
#pragma once

#include "tools/cli/console/options.hpp"
#include "tools/cli/project/artifact.hpp"

namespace tally::cli {

/// These two throw Error, naming the flag or operand that is at fault.
Bytes init_argument(const Options& options, const Located& place, const Artifact& artifact,
                    InstallMode mode = InstallMode::install);
Bytes call_argument(const Options& options, const Artifact& artifact);

struct Request {
  /// Throws Error, naming the argument that is at fault.
  explicit Request(const Options& options);

  /// An empty canister with the id, the variables and the settings that a project gives it.
  Principal create_canister(Subnet& subnet) const;

  Located place;
  Artifact artifact;
  Bytes init;
  Bytes arg;
};

}  // namespace tally::cli
