// Carries out a script.
#pragma once

#include "tools/cli/session.hpp"

namespace tally::cli {

/// Given a benchmark's name, and the means to make its call.
using BenchHook = std::function<void(const std::string& name, const std::function<Response()>& call)>;

/// `path` may be "-". With a hook, replies are not printed. Throws Error with the file, line and column.
ExitStatus run_script(const std::string& path, const Options& options, Session& session,
                      const BenchHook& on_bench = {});

}  // namespace tally::cli
