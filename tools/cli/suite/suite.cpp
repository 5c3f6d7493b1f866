// tally profile -- COMMAND and tally bench -- COMMAND: what a test suite's calls cost.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "tools/cli/bench/baseline.hpp"
#include "tools/cli/bench/gate.hpp"
#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/suite/naming.hpp"
#include "tools/cli/suite/run.hpp"
#include "tools/cli/suite/table.hpp"
#include "tools/support/suite_folder.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// The variable would reach the servers in any case, so it counts as the flag.
Options with_costs_of_environment(Options options) try {
  const char* name = std::getenv("TALLY_COSTS");
  if (options.names_costs || name == nullptr || *name == '\0') return options;
  options.costs = costs_named(name);
  options.names_costs = true;
  return options;
} catch (const Error& error) {
  throw Error(fmt::format("TALLY_COSTS: {}", error.what()));
}

/// What a run's servers have reported, joined.
struct Measured {
  /// The command's. There are no results if it failed before any canister ran.
  int status = 0;
  Results results{};
  Profile profile{};
  Costs costs = kDefaultCosts;
  /// Servers that were killed, and so have left their calls and no profile.
  std::size_t lost_profiles = 0;
};

Costs only_costs_of(const SuiteCalls& calls) {
  if (calls.costs.empty()) {
    throw Error(
        "the command ran no canister on tally. It must start its server through POCKET_IC_BIN, or its network with "
        "`icp network start`, and not use one that is running already");
  }
  if (calls.costs.size() == 1) return *calls.costs.begin();
  throw Error(fmt::format("some of the command's canisters were counted by {}, and others by {}. Name one with --costs",
                          name_of(*calls.costs.begin()), name_of(*calls.costs.rbegin())));
}

/// Left to itself, a server can also resume a state folder of another model. So it is told none unless it has to be.
Measured measure_suite(const Options& options, const SavedCanisters& saved) {
  const bool names_costs = options.names_costs || options.costs != kDefaultCosts;
  const SuiteRun run(options, names_costs ? std::optional(options.costs) : std::nullopt);
  const std::vector<fs::path> journals = run.journals();
  SuiteCalls calls;
  for (const fs::path& journal : journals) calls.add_journal(journal);
  if (calls.costs.empty() && run.status() != 0) return {run.status()};
  const Costs costs = only_costs_of(calls);
  if (costs != options.costs) {
    fmt::print(stderr,
               "note: the servers counted by {}, as their version or state asks. Today's network counts by {}\n",
               name_of(costs), name_of(kDefaultCosts));
  }
  Naming naming(calls, options.persist);
  naming.follow(saved);
  naming.warn_of_namesakes();

  Measured measured{run.status(), results_of(calls, naming.names()),
                    Profile(fmt::format("Test suite ({})", name_of(costs)), options.profile_options), costs};
  measured.results.canisters = naming.to_save();
  for (fs::path path : journals) {
    if (fs::exists(path.replace_extension(support::kPackedProfileExtension))) {
      measured.profile.add_packed(bytes_of(read_file(path, ~std::size_t{0})), naming.names());
    } else {
      ++measured.lost_profiles;
    }
  }
  return measured;
}

std::string loss_text(const Measured& measured) {
  return fmt::format(
      "{} killed before it had written its profile. The table has all calls all the same",
      measured.lost_profiles == 1 ? "a server was" : counted(measured.lost_profiles, "server") + " were each");
}

/// Gives false, after an error, if they lack a part.
bool save_suite_profile(const Measured& measured, const Options& options) {
  std::ranges::for_each(measured.profile.warnings(), warn);
  save_each(options.profile_files, [&](const std::string&) -> const Profile& { return measured.profile; });
  if (measured.lost_profiles != 0) fmt::print(stderr, "error: the profile is not whole: {}\n", loss_text(measured));
  return measured.lost_profiles == 0;
}

/// A suite that has failed may have left out calls, or made others, so its table is no basis for anything.
int pass_on_failure(const Measured& measured, const char* consequence) {
  flush_output();
  fmt::print(stderr, "error: the command ended with status {}{}\n", measured.status, consequence);
  return measured.status;
}

/// For a run that has no whole profile. A method that costs what it did still has the functions that were saved.
void keep_saved_functions(Results& now, const Results& saved) {
  for (auto& [name, result] : now.benches) {
    const auto old = saved.benches.find(name);
    if (old == saved.benches.end() || old->second.scopes != result.scopes) continue;
    result.functions = old->second.functions;
    result.pages = old->second.pages;
  }
}

}  // namespace

int suite_profile_command(const Options& asked) {
  Options options = with_costs_of_environment(asked);
  const Measured measured = measure_suite(options, {});
  if (measured.results.benches.empty()) return pass_on_failure(measured, ", and ran no canister");
  options.costs = measured.costs;
  if (options.json) {
    json::Value all = {{"costs", name_of(options.costs)}, {"methods", methods_json(measured.results)}};
    all.update(profile_json(measured.profile));
    print_json(all);
  } else {
    fmt::print("{}{}", profile_text(measured.profile, options), methods_text(measured.results));
  }
  flush_output();
  const bool is_whole = save_suite_profile(measured, options);
  if (measured.status != 0) return pass_on_failure(measured, "");
  return is_whole ? kSuccess : kFailure;
}

int suite_bench_command(const Options& asked) {
  Options options = with_costs_of_environment(asked);
  options.by_function |= options.profile_files.empty();
  const std::string path = options.results.empty() ? "suite_results.yml" : options.results;
  if (options.persist) expect_writable(path);
  Baseline baseline = load_baseline(path, options);
  Results& saved = baseline.results;
  options.costs = baseline.costs;
  // Saving all results is the time to take new names.
  if (options.persist && options.subject.empty()) saved.canisters.clear();

  Measured measured = measure_suite(options, saved.canisters);
  Results& now = measured.results;
  const bool is_whole = options.profile_files.empty() || now.benches.empty() || save_suite_profile(measured, options);
  if (measured.status != 0) {
    fmt::print(stderr, "{}", methods_text(now));
    return pass_on_failure(measured, options.persist ? ", so nothing was saved" : ", so nothing was compared");
  }
  if (measured.costs != options.costs && !saved.benches.empty()) {
    throw Error(
        fmt::format("{0} was counted by {1}, and this run by {2}. Name the first with --costs {1}, or replace "
                    "the results with --costs {2} --persist",
                    path, name_of(options.costs), name_of(measured.costs)));
  }
  options.costs = measured.costs;

  if (measured.lost_profiles == 0) {
    add_functions(now, measured.profile);
  } else {
    warn("no functions are named, since " + loss_text(measured));
    keep_saved_functions(now, saved);
  }
  std::erase_if(now.benches, [&](const auto& bench) { return !is_chosen(bench.first, options); });
  if (now.benches.empty()) throw Error(fmt::format("no method's name contains '{}'", options.subject));
  forget_sums_of_other_calls(saved, now);
  saved.canisters.merge(now.canisters);
  const ExitStatus status = gate(std::move(now), std::move(saved), path, options, report_methods);
  return is_whole ? status : kFailure;
}

}  // namespace tally::cli
