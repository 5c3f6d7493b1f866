// `tally run` on a terminal.
#pragma once

#include "tools/cli/session/session.hpp"

namespace tally::cli {

/// Runs what the user types until Ctrl-D. `keep` is called after each entry that ran a statement, and may throw Error.
void run_prompt(const Options& options, Session& session, const std::function<void()>& keep);

}  // namespace tally::cli
