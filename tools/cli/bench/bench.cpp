// tally bench: the benchmarks of a canbench project or of a script, against their saved results.
#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/bench/baseline.hpp"
#include "tools/cli/bench/canbench.hpp"
#include "tools/cli/bench/comparison.hpp"
#include "tools/cli/console/output.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kPageBytes = 65536;

/// Measures one call, across its awaits and callees. A canbench benchmark `measures_itself`, and replies with that.
BenchResult measure(Session& session, const std::function<Response()>& call, bool measures_itself) {
  Profile profile;
  std::uint64_t heap_bytes = 0;
  std::uint64_t stable_bytes = 0;
  session.observe = [&](const MessageRecord& record) {
    // The results files name the module's own functions, with what was inlined into them, whatever a profile shows.
    MessageRecord by_function = record;
    by_function.detail = nullptr;
    profile.add(by_function);
    heap_bytes += record.heap_growth_bytes;
    stable_bytes += record.stable_growth_bytes;
  };
  const Response response = call();
  session.observe = nullptr;
  BenchResult result{{1, profile.instructions(), heap_bytes / kPageBytes, stable_bytes / kPageBytes}};
  if (measures_itself && !response.reject) result = CanbenchProject::read_reply(response.reply);
  for (const FunctionCost& function : profile.functions()) result.functions[function.name] += function.self;
  result.cycles = session.cycles();
  return result;
}

}  // namespace

int bench_command(const Options& asked) {
  Options options = asked;
  options.profile = true;
  options.by_function |= options.profile_files.empty();
  options.json = false;
  options.lift_method_limits = true;
  const char* configured = std::getenv("CANBENCH_CFG_FILE");
  const std::string config = configured != nullptr ? configured : "canbench.yml";
  std::optional<CanbenchProject> project;
  if (options.script.empty() && (configured != nullptr || fs::exists(config))) {
    project.emplace(config);
  } else if (options.script.empty()) {
    options.script = "bench.tally";
    if (!fs::exists(options.script))
      throw Error("there is neither canbench.yml nor bench.tally here; name a script with --script");
  }
  const std::string path =
      project ? project->results_path : fs::path(options.script).replace_extension().string() + "_results.yml";
  if (options.persist) expect_writable(path);
  Baseline baseline = load_baseline(path, options);
  Results& saved = baseline.results;
  options.costs = baseline.costs;

  Session session(options, project ? CanbenchProject::subnet(options) : subnet_options(options),
                  fmt::format("Benchmarks ({})", name_of(options.costs)));
  Results now;
  const BenchHook on_bench = [&](const std::string& name, const std::function<Response()>& call) {
    if (now.benches.contains(name)) throw Error(fmt::format("there is a benchmark '{}' already", name));
    // A script's later statements may depend on the call, so a filter only hides it.
    if (name.find(options.subject) == std::string::npos) {
      call();
    } else {
      now.benches[name] = measure(session, call, project.has_value());
    }
  };
  ExitStatus status = kSuccess;
  session.profile_until_interrupted([&] {
    status =
        project ? project->run(options, session, on_bench) : run_script(options.script, options, session, on_bench);
  });
  session.save_profiles();
  if (status != kSuccess) return status;
  if (now.benches.empty())
    throw Error(options.subject.empty() ? "there are no benchmarks"
                                        : fmt::format("no benchmark's name contains '{}'", options.subject));

  const std::vector<Comparison> rows = compare(now, saved, options.noise_threshold);
  saved.costs = name_of(options.costs);
  fmt::print("{}", report(rows, asked.json ? "json" : options.format, saved.costs));
  if (!options.persist)
    return std::ranges::count(rows, Verdict::regressed, &Comparison::verdict) != 0 ? kFailure : kSuccess;
  if (!options.subject.empty()) now.benches.merge(saved.benches);
  saved.benches = std::move(now.benches);
  saved.save(path);
  fmt::print(stderr, "saved {}\n", path);
  if (project && options.costs != kCanbenchCosts) {
    fmt::print(stderr,
               "note: canbench itself counts by {0}, so it may report these results as changed. To share the file "
               "with it, save with --costs {0}\n",
               name_of(kCanbenchCosts));
  }
  return kSuccess;
}

}  // namespace tally::cli
