// Which saved results a run of benchmarks is compared with, and by which cost model it counts.
#pragma once

#include "tools/cli/bench/results.hpp"
#include "tools/cli/console/options.hpp"

namespace tally::cli {

/// The cost model of the PocketIC that canbench 0.7 pins. A results file that names no model was counted by it.
inline constexpr Costs kCanbenchCosts = Costs::ic_2025;

struct Baseline {
  /// Without benchmarks if there is no file, or if the run replaces results of another model.
  Results results;
  Costs costs;
};

/// The model is that of --costs, else the file's, else the default. Notes go to standard error.
/// Throws Error where counts of two models would be compared, or would end up in one file.
Baseline load_baseline(const std::string& path, const Options& options);

}  // namespace tally::cli
