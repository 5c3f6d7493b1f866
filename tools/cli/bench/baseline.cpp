#include "tools/cli/bench/baseline.hpp"

#include <fmt/core.h>

namespace tally::cli {
namespace {

Costs costs_of_file(const std::string& path, const std::string& name) try {
  return costs_named(name);
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}. To replace these results, save all benchmarks with --costs {} --persist", path,
                          error.what(), name_of(kDefaultCosts)));
}

}  // namespace

Baseline load_baseline(const std::string& path, const Options& options) {
  Results saved = Results::load(path);
  if (!saved.exists) return {saved, options.costs};
  const bool is_from_canbench = saved.costs.empty();
  const std::string saved_name = is_from_canbench ? std::string(name_of(kCanbenchCosts)) : saved.costs;

  if (!options.names_costs) {
    const Costs costs = costs_of_file(path, saved_name);
    if (costs != kDefaultCosts) {
      fmt::print(stderr,
                 "note: counting by {0}, {1} {2}. Today's network counts by {3}; to move to it, save all benchmarks "
                 "with --costs {3} --persist\n",
                 saved_name, is_from_canbench ? "as canbench did for" : "the model of", path, name_of(kDefaultCosts));
    }
    return {saved, costs};
  }

  const std::string_view wanted = name_of(options.costs);
  if (wanted == saved_name) return {saved, options.costs};
  if (options.persist && options.subject.empty()) {
    saved.benches.clear();
    return {saved, options.costs};
  }
  // canbench may have run on a newer PocketIC than its own, and only the user can know that.
  if (is_from_canbench && !options.persist) {
    fmt::print(stderr, "note: {} does not name its cost model, and is compared as {}. canbench itself counts by {}\n",
               path, wanted, saved_name);
    return {saved, options.costs};
  }
  throw Error(fmt::format(
      "{} was counted by {}, not {}: compare without {}, or replace all of it with --persist and no filter", path,
      saved_name, wanted, options.state.empty() ? "--costs" : "--state, whose folder has that model"));
}

}  // namespace tally::cli
