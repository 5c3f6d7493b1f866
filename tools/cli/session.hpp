// A subnet at a terminal: its prints, traps, trace, profile, progress and Ctrl-C.
#pragma once

#include <chrono>
#include <map>

#include "tally/profile.hpp"
#include "tools/cli/artifact.hpp"
#include "tools/cli/options.hpp"

namespace tally::cli {

SubnetOptions subnet_options(const Options& options);

class Session {
 public:
  Session(const Options& options, SubnetOptions subnet_options, std::string_view title);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void name(const Principal& canister, const std::string& name);

  /// Each of these runs messages, and forgets the records of those before.
  Response install(const Principal& canister, const Module& module, const InstallOptions& how);
  Response call(Call call, bool as_update = false);
  void advance(std::uint64_t nanoseconds);
  /// On a network, a round passes between two commands. Its executions count as an installation's do.
  void run_due_timers();
  /// What the last of those burnt, if the options ask for a report. Empty under Costs::unit, which has no prices.
  [[nodiscard]] const std::optional<CyclesBurnt>& cycles() const { return cycles_; }

  /// The reply on standard output and a reject on standard error, or either as JSON. `artifact` may be null.
  void print(const Response& response, const Artifact* artifact, std::string_view method,
             std::string_view more_json = "") const;
  void save_profiles() const;

  Subnet subnet;
  Profile profile;
  /// Whether installations count in the profile.
  bool profiles_installation = false;
  /// Sees each record, if the options ask for a profile.
  std::function<void(const MessageRecord&)> observe;

 private:
  template <typename Action>
  void drive(bool is_installation, Action action);
  [[nodiscard]] std::string name_of_canister(const Principal& canister) const;
  void show_progress(const Progress& progress);
  void clear_progress();

  const Options& options_;
  std::map<Principal, std::string> names_;
  std::vector<MessageRecord> records_;
  std::optional<CyclesBurnt> cycles_;
  bool is_installing_ = false;
  std::size_t traps_ = 0;
  std::chrono::steady_clock::time_point next_progress_;
  bool shows_progress_ = false;
};

}  // namespace tally::cli
