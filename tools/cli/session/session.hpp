// A subnet at a terminal: its prints, traps, trace, profile, progress and Ctrl-C.
#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "tally/profile.hpp"
#include "tools/cli/console/options.hpp"
#include "tools/cli/session/message_log.hpp"
#include "tools/cli/session/names.hpp"
#include "tools/cli/session/operation.hpp"

namespace tally::cli {

SubnetOptions subnet_options(const Options& options);
/// How many different traps `expect no trap` can tell apart.
inline constexpr std::size_t kTrapsKnown = 1'000;

/// What counts in a session's profile.
enum class ProfileScope : std::uint8_t {
  /// The calls, and an installation or a timer that traps.
  calls,
  everything,
  /// Only what the calls cause that are said to be profiled.
  profiled_calls,
};

class Session {
 public:
  Session(const Options& options, SubnetOptions subnet_options, std::string_view title);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Gives a canister its name, by which messages and profiles call it too.
  void name(const std::string& name, NamedCanister canister);
  [[nodiscard]] std::string name_of_canister(const Principal& canister) const;
  /// From now on it shows no print, trap or progress, and a failure of tally itself throws Error.
  void silence();

  /// Makes the user, if the name is new.
  Principal user(const std::string& name);
  /// Who --caller stands for.
  Principal first_caller();

  /// What the running messages are for, which decides whether they are traced and profiled.
  enum class Work : std::uint8_t {
    /// Due timers, and an installation that only prepares for a call. A trace leaves them out.
    setup,
    /// Messages that earlier calls left in the queue.
    backlog,
    call,
    profiled_call,
  };

  // Each function from here to `catch_up` may run messages, and forgets the records of earlier ones.

  Response install(const Principal& canister, const Module& module, const InstallOptions& how, Work work = Work::setup);
  void load_snapshot(const Principal& canister, const std::filesystem::path& folder);
  /// Catches up, and then does the rest of the operation.
  void finish(Operation& operation, bool is_profiled_call = false);
  void catch_up(Operation& operation);

  /// For a caller that runs single messages. What the action runs is reported together with the next call, `await` or
  /// the like, or else by `end_steps`.
  void step(const std::function<void()>& action, bool is_profiled_call = false);
  void end_steps();
  /// What the latest messages burnt, if the options ask for a report. Empty under Costs::unit, which has no prices.
  [[nodiscard]] const std::optional<CyclesBurnt>& cycles() const { return cycles_; }

  struct Savepoint {
    Snapshot subnet;
    Names names;
    std::deque<std::string> traps;
  };
  [[nodiscard]] Savepoint savepoint() const { return {subnet.snapshot(), names, traps}; }
  void roll_back(const Savepoint& savepoint);

  /// The reply on standard output and a reject on standard error, or either as JSON. `artifact` may be null.
  /// The JSON also gets the members of `more_json`.
  void print(const Response& response, const Artifact* artifact, std::string_view method,
             const json::Value& more_json) const;
  /// For standard error: the reject's message, without that of a trap which has been shown there.
  [[nodiscard]] std::string reject_text(const Reject& reject) const;

  /// Drops the profile so far. For `profiled_calls`, it also compiles the canisters for profiling if they are not.
  void begin_profile(ProfileScope scope);
  [[nodiscard]] ProfileScope profile_scope() const { return scope_; }
  /// Also warns of what the profile lacks, whether or not there is a file to save.
  void save_profiles() const;
  /// If Ctrl-C comes at any point of the work, saves the profiles as far as they got, and throws Cancelled.
  void profile_until_interrupted(const std::function<void()>& work) const;

  Subnet subnet;
  Names names;
  std::string title;
  Profile profile;
  /// While it is set, it gets all that `profile` gets. It serves to show a part of the session by itself.
  std::optional<Profile> excerpt;
  /// Sees each record, if the options ask for a profile.
  std::function<void(const MessageRecord&)> observe;
  /// "CANISTER.METHOD: MESSAGE" of the different traps since this was last emptied. With more than kTrapsKnown, later
  /// ones may be missing. One in `inspect_message` is a way to refuse a call, and does not count.
  std::deque<std::string> traps;
  /// How each canister was last installed.
  std::map<Principal, InstallOptions> installations;

 private:
  void work_and_report(Work work, const std::function<void()>& action);
  void work_on(Work work, const std::function<void()>& action);
  void watch_messages();
  [[nodiscard]] bool is_profiled(bool has_trapped = false) const;
  void report_work();
  void print_as_json(const json::Value& outcome, const json::Value& more) const;
  void note_trap(const MessageRecord& record);
  void show_trap(const MessageRecord& record);
  void show_progress(const Progress& progress);
  void clear_progress();

  const Options& options_;
  /// Set only if an .lcov file is wanted. It gets every message, whatever the scope of the profile.
  std::optional<Profile> coverage_;
  MessageLog messages_;
  std::optional<CyclesBurnt> cycles_;
  /// Whether `messages_` and `cycles_` are of steps that have not been reported.
  bool has_steps_ = false;
  ProfileScope scope_ = ProfileScope::calls;
  Work work_ = Work::setup;
  /// The subnet numbers its calls again after a rollback, so to a profile it is then another source.
  std::uint64_t rollbacks_ = 0;
  /// How many traps the work in hand has had. Only the first few are shown.
  std::size_t traps_in_work_ = 0;
  /// The messages of the last few traps that were shown, the latest first.
  std::deque<std::string> shown_traps_;
  std::chrono::steady_clock::time_point next_progress_;
  bool shows_progress_ = false;
};

}  // namespace tally::cli
