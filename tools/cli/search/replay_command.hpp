// The command that shows again what `explore` or `fuzz` has found.
#pragma once

#include "tools/cli/console/options.hpp"

namespace tally::cli {

/// `tally run SCRIPT`, for a shell, with those of the flags that can change a result.
std::string replay_command(const std::string& script, const Options& options);

}  // namespace tally::cli
