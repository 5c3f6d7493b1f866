// What becomes of a run's results: they are reported, and then judged or saved.
#pragma once

#include "tools/cli/bench/report.hpp"
#include "tools/cli/console/options.hpp"

namespace tally::cli {

using Reporter = decltype(&report);

/// Whether the filter lets a benchmark of this name through.
bool is_chosen(const std::string& name, const Options& options);

/// `saved` is what the file at `path` has. Throws Error if that cannot be written.
ExitStatus gate(Results now, Results saved, const std::string& path, const Options& options, Reporter reporter);

}  // namespace tally::cli
