// One set of subnets with its clock and its folder. It knows no protocol: PocketIC's routes, the agent's interface and
// the gateway all work on it through operations, which take turns.
#pragma once

#include <atomic>
#include <condition_variable>
#include <variant>

#include "tools/server/base/fair_lock.hpp"
#include "tools/server/calls/call_log.hpp"
#include "tools/server/instance/clock.hpp"
#include "tools/server/instance/instance_folder.hpp"
#include "tools/server/instance/live_mode.hpp"
#include "tools/server/instance/origin.hpp"
#include "tools/server/instance/recent_executions.hpp"
#include "tools/server/profile/suite_journal.hpp"

namespace tally::server {

class Instance : public std::enable_shared_from_this<Instance> {
 public:
  /// What an operation's caller is about to be told, and so must not be lost if the server is killed.
  enum class Effect : std::uint8_t { none, reveals_response, changes };

  /// Reads the state that the settings name. The other three outlast it, and the last two may be null. Throws Error.
  Instance(InstanceSettings settings, const ServerOptions& server, SuiteProfile* profile, SuiteJournal* journal);
  ~Instance();
  Instance(Instance&) = delete;
  Instance& operator=(Instance&) = delete;

  /// Runs the first rounds. Throws Error.
  void start(std::uint64_t id);

  /// Runs an operation when it is its turn, and returns once its effect is saved. Throws StorageError if it cannot be.
  void perform(const std::function<void()>& operation, Effect effect = Effect::none);
  /// Performs `begin`, and then waits for rounds until `is_done` holds and that is saved. Gives false if the patience
  /// runs out first.
  bool await(const std::function<void()>& begin, const std::function<bool()>& is_done, std::chrono::seconds patience);

  /// Ends the operation that is running, saves the state if there is a folder, and refuses all later operations.
  /// Throws Error if the save fails. The instance then goes on as before, unless its folder has been removed.
  void close();
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const InstanceSettings& settings() const { return settings_; }
  [[nodiscard]] const runtime::Release& release() const { return release_; }
  [[nodiscard]] SuiteProfile* profile() const { return profile_; }

  CallLog& calls() { return calls_; }

  // Only an operation may use these.

  Subnet& subnet() { return origin_.subnet; }
  Topology& topology() { return topology_; }
  RoundClock& clock() { return clock_; }
  LiveMode& live() { return live_; }

  /// Gives the id by which the call's status is known, or why it was refused. Without a request, it makes up an id.
  /// This and `query` take the number that CallLog::watch has given the call.
  std::variant<RequestId, Reject> submit(const Call& call, CallNumber number,
                                         std::optional<CallRequest> request = std::nullopt);
  Response query(const Call& call, CallNumber number);
  /// Says that the state as it is now is to be saved. It is also where the instance goes back to if it is cancelled.
  void note_change();

  // Records take time for each message, so these wait for a gateway that can show them, or a test that asks.

  void keep_calls();
  const RecentExecutions& keep_recent_executions();

 private:
  /// Gives the number of the folder's note that has its effect; 0 if there is none.
  std::uint64_t take_turn(const std::function<void()>& operation, Effect effect);
  void furnish();
  void listen_to_records();
  std::variant<RequestId, Reject> enqueue(const Call& call, CallNumber number, std::optional<CallRequest> request);
  void after_operation();
  /// Wakes the threads that wait in `await`.
  void announce_progress();

  const InstanceSettings settings_;
  const std::vector<RealCanister>& real_canisters_;
  const runtime::Release& release_;
  SuiteProfile* const profile_;
  SuiteJournal* const journal_;
  std::optional<InstanceJournal> journal_entries_;
  std::uint64_t id_ = 0;

  Topology topology_{release_};
  /// Null without one.
  const std::unique_ptr<InstanceFolder> folder_;
  Origin origin_;
  RoundClock clock_{origin_.subnet, [this] { calls_.after_round(); }};
  std::optional<RecentExecutions> recent_;
  CallLog calls_{origin_.subnet, settings_.role == Role::local_network};
  std::uint64_t noted_rounds_ = 0;
  /// What had been burnt when the profile and the journal last heard of it.
  CyclesBurnt reported_ = origin_.subnet.cycles_burnt();

  FairLock turn_;
  /// While it is set, operations that wait for their turn give it up, so that `close` gets its own.
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> is_closed_ = false;

  std::mutex progress_mutex_;
  std::condition_variable has_progressed_;
  std::uint64_t announced_rounds_ = 0;

  /// It comes last, since its thread uses all the rest until it is destroyed.
  LiveMode live_;
};

}  // namespace tally::server
