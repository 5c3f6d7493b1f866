// One PocketIC instance: what the operations under /instances/N/, the agent's interface and a gateway work on.
#pragma once

#include <atomic>

#include "tools/server/agent/request_statuses.hpp"
#include "tools/server/gateway/recent_executions.hpp"
#include "tools/server/instance/fair_lock.hpp"
#include "tools/server/instance/instance_folder.hpp"
#include "tools/server/instance/server_options.hpp"
#include "tools/server/instance/submitted_calls.hpp"
#include "tools/server/instance/suite_profile.hpp"
#include "tools/server/instance/topology.hpp"
#include "tools/server/live/live_mode.hpp"
#include "tools/server/pocket_ic/blob_store.hpp"
#include "tools/server/system/system_canisters.hpp"

namespace tally::server {

/// What all of a server's instances share.
struct Commons {
  ServerOptions options;
  /// Null unless the options ask for one.
  std::unique_ptr<SuiteProfile> profile{};
  BlobStore blobs{};
};

/// A local network has the subnets that hold the threshold keys, and the system canisters.
enum class Role : std::uint8_t { test_instance, local_network };

class Instance : public std::enable_shared_from_this<Instance> {
 public:
  /// Reads the request that creates an instance, and the state that it names. Throws Error.
  Instance(const Json& request, Role role, Commons& shared);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  /// Runs the first rounds. Throws Error.
  void start(std::uint64_t id);

  /// Runs an operation, when it is its turn. Once the instance is shared, only an operation may use the members below,
  /// but for the constants.
  void perform(const std::function<void()>& operation);
  /// Performs `begin`, and then waits for rounds until `is_done` holds. Gives false if the patience runs out first.
  bool await(const std::function<void()>& begin, const std::function<bool()>& is_done, std::chrono::seconds patience);

  /// Ends the operation that is running, saves the state if there is a folder, and refuses all later operations.
  /// Throws Error if the save fails. The instance then goes on as before, unless its folder has been removed.
  void close();
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  /// Fills `recent` from now on. This takes time for each message, so it waits for a gateway that can show them.
  void keep_recent_executions();

  Commons& commons;
  /// Whether agents' signatures and expiry times are checked.
  const bool validates_ingress;
  Topology topology;
  /// Null without a `state_dir`, and once the instance is closed.
  std::unique_ptr<InstanceFolder> folder;
  Subnet subnet;
  RoundClock clock{subnet};
  SubmittedCalls calls{subnet, clock};
  RequestStatuses requests{subnet, clock};
  SystemCanisters system{subnet, calls};
  RecentExecutions recent;

 private:
  void restore_notes();
  void observe(const MessageRecord& record);
  void after_operation();
  void save();
  void try_to_save();
  void save_when_planned();
  /// Wakes the threads that wait in `await`.
  void announce_progress();

  const Role role_;
  const bool has_folder_ = folder != nullptr;
  std::uint64_t id_ = 0;
  FairLock turn_;
  /// While it is set, operations that wait for their turn give it up, so that `close` gets its own.
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> is_closed_ = false;
  std::uint64_t rounds_at_save_ = 0;
  bool is_save_planned_ = false;
  /// What had been burnt when the profile last heard of it.
  CyclesBurnt reported_ = subnet.cycles_burnt();

  std::mutex progress_mutex_;
  std::condition_variable has_progressed_;
  std::uint64_t announced_rounds_ = 0;

  // These two come last, since their threads use all the rest until they are destroyed.
  Alarm saver_{[this] { save_when_planned(); }};

 public:
  LiveMode live{*this, commons.options.reaches_network};
};

}  // namespace tally::server
