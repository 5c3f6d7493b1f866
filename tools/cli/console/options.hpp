// What the command line asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tally/profile.hpp"
#include "tally/subnet.hpp"

namespace tally::cli {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kBadInput = 2, kPartial = 3, kInterrupted = 130 };

/// How long `explore` and `fuzz` search without --time.
inline constexpr double kSearchSeconds = 30;

struct Options {
  /// A module, a script, or a benchmark filter.
  std::string subject;
  /// A method or function, or the file that `instrument` writes.
  std::string target;
  std::string arguments = "()";
  std::vector<std::string> numbers;

  Engine engine = kDefaultEngine;
  Costs costs = kDefaultCosts;
  /// Whether --costs was given.
  bool names_costs = false;
  Counter1 counter_1 = Counter1::call_context;
  /// Whether --counter-1 was given.
  bool names_counter_1 = false;
  Metering metering = Metering::in_register;
  std::optional<std::uint64_t> limit;
  std::uint32_t threads = 1;
  std::uint64_t slice = SubnetOptions{}.slice_instructions;
  bool no_cache = false;
  bool no_rollback = false;
  bool lift_method_limits = false;

  std::string candid;
  std::optional<std::string> init_arguments;
  std::optional<std::string> argument_hex;
  std::optional<std::string> argument_text;
  std::optional<Principal> canister_id;
  Principal caller = Principal::anonymous();
  /// Empty unless --caller gave a user's name, whose principal is then `caller`.
  std::string caller_name;

  /// The state folder; empty if there is none.
  std::string state;
  bool no_save = false;
  bool verify = false;

  bool trace = false;
  bool json = false;
  bool profile = false;
  std::vector<std::string> profile_files;
  bool by_function = false;
  ProfileOptions profile_options;
  /// The module that `profile` compares with; empty if there is none.
  std::string against;
  std::optional<std::size_t> top;
  bool full_tables = false;

  /// The test suite that `profile` or `bench` runs; empty if there is none.
  std::vector<std::string> command;

  // For `bench`.
  std::string results;
  std::string script;
  std::string format = "text";
  double noise_threshold = 2;
  bool persist = false;

  // For `lab`.
  double lab_seconds = 20;
  bool with_reference = false;

  /// The token of `run --order`.
  std::optional<std::string> order;
  /// The --time of `explore` and `fuzz`.
  std::optional<double> search_seconds;
  bool with_faults = false;
  bool allows_partial = false;
  std::uint64_t memory_mebibytes = 2048;

  // For `fuzz`.
  std::vector<std::string> invariants;
  std::vector<std::string> allowed_traps;
  bool with_upgrades = false;
  std::optional<std::uint64_t> runs;
  std::optional<std::uint64_t> seed;
  std::string setup;
  std::string corpus;
  /// Where `fuzz` writes its first finding; empty if nowhere.
  std::string output;

  [[nodiscard]] bool asks_for_tables() const { return top || full_tables; }
  [[nodiscard]] CodeOptions code() const {
    return {.engine = engine,
            .costs = costs,
            .profile = profile || !profile_files.empty(),
            .cache = !no_cache,
            .lift_method_limits = lift_method_limits,
            .profile_lines = !by_function,
            .measures_collection = trace};
  }
};

// Each command is in the folder of its name, or else in commands/. It gives an ExitStatus, or throws Error.
int call_command(const Options& options);
int run_command(const Options& options);
int explore_command(const Options& options);
int fuzz_command(const Options& options);
int state_command(const Options& options);
int bench_command(const Options& options);
int suite_profile_command(const Options& options);
int suite_bench_command(const Options& options);
int lab_command(const Options& options);
int invoke_command(const Options& options);
int inspect_command(const Options& options);
int disasm_command(const Options& options);
int instrument_command(const Options& options);

}  // namespace tally::cli
