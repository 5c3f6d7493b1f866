// Runs a whole script.
#pragma once

#include "tools/cli/script/runner.hpp"

namespace tally::cli {

/// `path` may be "-". With a hook, replies are not printed. Throws Error with the file, line and column.
ExitStatus run_script(const std::string& path, const Options& options, Session& session,
                      const BenchHook& on_bench = {});

}  // namespace tally::cli
