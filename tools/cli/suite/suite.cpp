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
  Results results;
  Profile profile;
  Costs costs = kDefaultCosts;
  /// Servers that were killed, and so have left their calls and no profile.
  std::size_t lost_profiles = 0;
};

/// `saved` may be null. Empty if the command failed before any canister ran.
std::optional<Measured> join(const SuiteRun& run, const Options& options, const Results* saved) {
  const std::vector<fs::path> journals = run.journals();
  SuiteCalls calls;
  for (const fs::path& journal : journals) calls.add_journal(journal);
  if (calls.costs.empty() && run.status() != 0) return std::nullopt;
  if (calls.costs.empty()) {
    throw Error(
        "the command ran no canister on tally. It must start its server through POCKET_IC_BIN, or its network with "
        "`icp network start`, and not use one that is running already");
  }
  if (calls.costs.size() > 1) {
    throw Error(
        fmt::format("some of the command's canisters were counted by {}, and others by {}. Name one with --costs",
                    name_of(*calls.costs.begin()), name_of(*calls.costs.rbegin())));
  }
  CanisterNames names = name_canisters(calls);
  if (saved != nullptr) take_saved_names(names, calls, *saved);

  const Costs costs = *calls.costs.begin();
  Measured measured{results_of(calls, names),
                    Profile(fmt::format("Test suite ({})", name_of(costs)), options.profile_options), costs};
  for (fs::path path : journals) {
    if (fs::exists(path.replace_extension(support::kPackedProfileExtension))) {
      measured.profile.add_packed(bytes_of(read_file(path, ~std::size_t{0})), names);
    } else {
      ++measured.lost_profiles;
    }
  }
  if (costs != kDefaultCosts && costs != options.costs) {
    fmt::print(stderr,
               "note: the servers counted by {}, as their version or state asks. Today's network counts by {}\n",
               name_of(costs), name_of(kDefaultCosts));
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
  flush_output();
  if (measured.lost_profiles != 0) fmt::print(stderr, "error: the profile is not whole: {}\n", loss_text(measured));
  return measured.lost_profiles == 0;
}

/// A suite that has failed may have left out calls, or made others, so its table is no basis for anything.
int pass_on_failure(const SuiteRun& run, const char* consequence) {
  flush_output();
  fmt::print(stderr, "error: the command ended with status {}{}\n", run.status(), consequence);
  return run.status();
}

}  // namespace

int suite_profile_command(const Options& asked) {
  Options options = with_costs_of_environment(asked);
  const SuiteRun run(options, options.names_costs ? std::optional(options.costs) : std::nullopt);
  const std::optional<Measured> measured = join(run, options, nullptr);
  if (!measured) return pass_on_failure(run, ", and ran no canister");
  options.costs = measured->costs;
  if (options.json) {
    json::Value all = {{"costs", name_of(options.costs)}, {"methods", methods_json(measured->results)}};
    all.update(profile_json(measured->profile));
    print_json(all);
  } else {
    fmt::print("{}{}", profile_text(measured->profile, options), methods_text(measured->results));
  }
  const bool is_whole = save_suite_profile(*measured, options);
  if (run.status() != 0) return pass_on_failure(run, "");
  return is_whole ? kSuccess : kFailure;
}

int suite_bench_command(const Options& asked) {
  Options options = with_costs_of_environment(asked);
  options.by_function |= options.profile_files.empty();
  const std::string path = options.results.empty() ? "suite_results.yml" : options.results;
  if (options.persist) expect_writable(path);
  Baseline baseline = load_baseline(path, options);
  options.costs = baseline.costs;
  // Left to itself, a server can also resume a state folder of another model.
  const bool names_costs = options.names_costs || options.costs != kDefaultCosts;
  const SuiteRun run(options, names_costs ? std::optional(options.costs) : std::nullopt);
  const char* consequence = options.persist ? ", so nothing was saved" : ", so nothing was compared";
  std::optional<Measured> measured =
      join(run, options, options.persist && options.subject.empty() ? nullptr : &baseline.results);
  if (!measured) return pass_on_failure(run, consequence);
  const bool is_whole = options.profile_files.empty() || save_suite_profile(*measured, options);
  if (run.status() != 0) {
    fmt::print(stderr, "{}", methods_text(measured->results));
    return pass_on_failure(run, consequence);
  }
  if (measured->costs != options.costs && !baseline.results.benches.empty()) {
    throw Error(
        fmt::format("{0} was counted by {1}, and this run by {2}. Name the first with --costs {1}, or replace "
                    "the results with --costs {2} --persist",
                    path, name_of(options.costs), name_of(measured->costs)));
  }
  options.costs = measured->costs;

  Results& now = measured->results;
  if (measured->lost_profiles == 0) {
    add_functions(now, measured->profile);
  } else {
    warn("no functions are named, since " + loss_text(*measured));
  }
  std::erase_if(now.benches, [&](const auto& bench) { return !is_chosen(bench.first, options); });
  if (now.benches.empty()) throw Error(fmt::format("no method's name contains '{}'", options.subject));
  const ExitStatus status = gate(std::move(now), std::move(baseline.results), path, options, report_methods);
  return is_whole ? status : kFailure;
}

}  // namespace tally::cli
