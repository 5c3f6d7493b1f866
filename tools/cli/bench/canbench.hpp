// A canbench project, run as canbench runs it.
#pragma once

#include "tools/cli/bench/results.hpp"
#include "tools/cli/commands/run.hpp"

namespace tally::cli {

struct CanbenchProject {
  /// Throws Error.
  explicit CanbenchProject(const std::string& config_path);

  /// Builds and installs the canister, and offers each benchmark to the hook. Throws Error.
  ExitStatus run(const Options& options, Session& session, const BenchHook& on_bench) const;

  /// With PocketIC's settings for benchmarking.
  static SubnetOptions for_benchmarks(SubnetOptions subnet, const Options& options);
  /// Throws Error.
  static BenchResult read_reply(ByteView reply);

  std::string build_command;
  std::string wasm_path;
  std::string results_path;
  std::string stable_memory_path;
  std::string environment_path;
  Bytes init_argument;

 private:
  /// Each gives the canister. The first also sets `reject` if the installation fails.
  Principal install_afresh(const Options& options, Session& session, std::optional<Reject>& reject) const;
  Principal upgrade_saved(const Options& options, Session& session) const;
};

}  // namespace tally::cli
