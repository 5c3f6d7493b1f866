#include "tools/cli/bench/gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/console/output.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

std::vector<std::string> gone_from(const Results& now, const Results& saved, const Options& options) {
  std::vector<std::string> gone;
  for (const auto& [name, result] : saved.benches) {
    if (is_chosen(name, options) && !now.benches.contains(name)) gone.push_back(name);
  }
  return gone;
}

/// A benchmark that is compared with nothing cannot regress, so that must not pass for a success.
ExitStatus judge(const std::vector<Comparison>& rows, const std::vector<std::string>& gone, const Results& saved,
                 const std::string& path) {
  flush_output();
  if (saved.benches.empty()) {
    fmt::print(
        stderr,
        "error: nothing was compared, since there is no baseline in {}. Save one with --persist, and commit it\n",
        printable(path));
  }
  for (const std::string& name : gone) {
    fmt::print(stderr,
               "error: the benchmark '{}' is saved in {}, and is gone. If it was renamed or deleted, accept that with "
               "--persist\n",
               printable(name), printable(path));
  }
  const bool has_regressed = std::ranges::count(rows, Verdict::regressed, &Comparison::verdict) != 0;
  return has_regressed || saved.benches.empty() || !gone.empty() ? kFailure : kSuccess;
}

/// Only the saved benchmarks that the filter has left out stay.
void persist(Results now, Results saved, const std::string& path, const Options& options) {
  std::erase_if(saved.benches, [&](const auto& bench) { return is_chosen(bench.first, options); });
  saved.benches.merge(now.benches);
  saved.costs = name_of(options.costs);
  saved.save(path);
  fmt::print(stderr, "saved {}\n", printable(path));
}

}  // namespace

bool is_chosen(const std::string& name, const Options& options) {
  return name.find(options.subject) != std::string::npos;
}

ExitStatus gate(Results now, Results saved, const std::string& path, const Options& options, Reporter reporter) {
  const std::vector<Comparison> rows = compare(now, saved, options.noise_threshold);
  const std::vector<std::string> gone = gone_from(now, saved, options);
  fmt::print("{}", reporter(rows, gone, options.json ? "json" : options.format, std::string(name_of(options.costs))));
  if (!options.persist) return judge(rows, gone, saved, path);
  persist(std::move(now), std::move(saved), path, options);
  return kSuccess;
}

}  // namespace tally::cli
