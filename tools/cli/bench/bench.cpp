// tally bench: the benchmarks of a canbench project or of a script, against their saved results.
#include <fmt/core.h>

#include "tools/cli/bench/baseline.hpp"
#include "tools/cli/bench/benchmarks.hpp"
#include "tools/cli/bench/canbench.hpp"
#include "tools/cli/bench/gate.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/session/callee.hpp"
#include "tools/cli/session/saved_state.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// A canbench project, or else the script in `options`, which it fills in if no flag has.
std::optional<CanbenchProject> find_project(Options& options) {
  if (!options.script.empty()) return std::nullopt;
  const char* configured = std::getenv("CANBENCH_CFG_FILE");
  const std::string config = configured != nullptr ? configured : "canbench.yml";
  if (configured != nullptr || fs::exists(config)) return CanbenchProject(config);
  options.script = "bench.tally";
  if (fs::exists(options.script)) return std::nullopt;
  throw Error(
      "there is neither canbench.yml nor bench.tally here; name a script with --script, or a test suite after --");
}

/// A gate on code that is no longer the project's would pass whatever the project does.
void warn_of_old_code(const Session& session, const Options& options) {
  for (const auto& [name, canister] : session.names.canisters()) {
    if (!session.installations.contains(canister.id)) warn_if_rebuilt(name, canister, options);
  }
}

/// Empty if a call was rejected, or an `expect` failed.
std::optional<Results> measure_all(const std::optional<CanbenchProject>& project, SavedState& state,
                                   const Options& options) {
  SubnetOptions subnet = state.subnet_options();
  subnet.code.costs = options.costs;
  Session session(options, project ? CanbenchProject::for_benchmarks(subnet, options) : subnet,
                  fmt::format("Benchmarks ({})", name_of(options.costs)));
  state.load(session);
  Benchmarks benchmarks(session, project.has_value());
  const BenchHook on_bench = [&](const std::string& name, std::size_t offset, const std::function<Response()>& call) {
    // A script's later statements may depend on the call, so a filter only hides it.
    if (is_chosen(name, options)) {
      benchmarks.measure(name, offset, call);
    } else {
      call();
    }
  };

  ExitStatus status = kSuccess;
  session.profile_until_interrupted([&] {
    status =
        project ? project->run(options, session, on_bench) : run_script(options.script, options, session, on_bench);
  });
  session.save_profiles();
  if (status != kSuccess) return std::nullopt;
  if (state.exists()) warn_of_old_code(session, options);
  if (Results now = benchmarks.take_results(); !now.benches.empty()) return now;
  throw Error(options.subject.empty() ? "there are no benchmarks"
                                      : fmt::format("no benchmark's name contains '{}'", options.subject));
}

}  // namespace

int bench_command(const Options& asked) {
  Options options = asked;
  options.profile = true;
  options.by_function |= options.profile_files.empty();
  options.json = false;
  const std::optional<CanbenchProject> project = find_project(options);
  options.lift_method_limits = project.has_value();
  std::string path = options.results;
  if (path.empty())
    path = project ? project->results_path : fs::path(options.script).replace_extension().string() + "_results.yml";
  if (options.persist) expect_writable(path);
  if (options.canister_id && (!project || options.state.empty()))
    throw Error("--canister-id has an effect only for a canbench project with --state");
  SavedState state(options, StateFolder::Access::read);
  state.expect_to_exist();
  options = state.options();
  options.names_costs |= state.exists();
  Baseline baseline = load_baseline(path, options);
  options.costs = baseline.costs;

  std::optional<Results> now = measure_all(project, state, options);
  if (!now) return kFailure;
  options.json = asked.json;
  const ExitStatus status = gate(std::move(*now), std::move(baseline.results), path, options, report);
  if (options.persist && project && options.costs != kCanbenchCosts) {
    fmt::print(stderr,
               "note: canbench itself counts by {0}, so it may report these results as changed. To share the file "
               "with it, save with --costs {0}\n",
               name_of(kCanbenchCosts));
  }
  return status;
}

}  // namespace tally::cli
