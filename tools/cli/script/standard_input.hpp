// A script from a file, or from standard input.
#pragma once

#include "tools/cli/script/syntax.hpp"

namespace tally::cli {

/// "-" is standard input, whose lines are read as they arrive. That throws Error, or Cancelled for Ctrl-C.
Script open_script(const std::string& path);

}  // namespace tally::cli
