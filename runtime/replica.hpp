// A subnet's state and its one queue. tally::Subnet is its public face.
//
// Messages run in waves: all that is queued, and then all that those sent. Within a wave canisters run side by side and
// touch only themselves, and what they sent is queued in the wave's order. So every result is that of one thread taking
// one message after another.
#pragma once

#include "runtime/scheduling/workers.hpp"

namespace tally::runtime {

struct Outcall {
  HttpRequest request;
  Message call;
  /// The transform's method and context.
  std::optional<std::pair<std::string, Bytes>> transform;
};

struct Ingress {
  std::shared_ptr<RootTotals> root;
  std::optional<Answer> answer;
};

/// Everything but the canisters and the clock, so it can be copied.
struct ReplicaState {
  std::vector<Message> queue;
  u32 queued_ingress = 0;
  std::map<u64, Ingress> ingress;
  std::map<u64, Outcall> outcalls;
  /// For each range.
  std::vector<u64> next_ids;
  u64 executions = 0;
  u64 call_contexts = 0;
  u64 outcalls_made = 0;
  u64 random_draws = 0;
};

struct SavedReplica {
  ReplicaState state;
  u64 time;
  std::vector<std::pair<CanisterState, std::optional<ExecutionState::Image>>> canisters;
};

/// Thrown inside the management canister to reject the call.
struct Refusal {
  Reject reject;
};

class Replica {
 public:
  /// Held by each function that runs messages or changes a canister.
  class Driving {
   public:
    explicit Driving(Replica& replica, bool runs_messages = true);
    Driving(const Driving&) = delete;
    Driving& operator=(const Driving&) = delete;
    ~Driving() { replica_.is_driven_ = false; }

   private:
    Replica& replica_;
  };

  explicit Replica(SubnetOptions options);

  [[nodiscard]] Canister* find(const Principal& id) const {
    const auto found = canisters.find(id);
    return found != canisters.end() ? found->second.get() : nullptr;
  }

  // scheduler.cpp
  Ticket submit(Call&& call);
  void enqueue(Message&& message);
  /// Gives false if nothing was queued.
  bool run_wave();
  /// Queues expired deadlines, due timers and, if asked, heartbeats. Gives whether there were any.
  bool start_round(bool with_heartbeats);
  /// Numbers an execution, and tells the hooks.
  void announce(Report& report, RootTotals& root);
  void throw_if_cancelled();

  // queries.cpp
  Response query(const Call& call);
  /// Runs a plain query or `inspect_message`, and keeps nothing. The executor has what it did.
  void run_apart(Canister& canister, CallContext& call, const Answer& input, const Launch& launch, RootTotals& root);

  // lifecycle.cpp. These throw Refusal.
  /// `near` is a subnet's id or a canister's.
  Canister& create(const std::optional<Principal>& id, const std::optional<Principal>& near, Settings settings,
                   Cycles cycles);
  void install(Canister& canister, std::shared_ptr<const Program> program, const InstallOptions& options,
               const Lineage& lineage);
  void uninstall(Canister& canister);
  /// Queues what a change to the canister calls for.
  void react(Canister& canister, const std::shared_ptr<RootTotals>& root);

  // management.cpp. Gives nothing if the answer is to come later.
  std::optional<Answer> manage(Message& request, bool replicated);

  // outcalls.cpp
  void begin_outcall(Message& request);
  void answer_outcall(u64 id, const HttpAnswer& answer);

  // snapshots.cpp
  [[nodiscard]] std::shared_ptr<const SavedReplica> save() const;
  /// `code` may be null. Otherwise it stands in for each program that has its hash.
  void restore(const SavedReplica& saved, const std::shared_ptr<const Program>& code);

  World world;
  ReplicaState state;
  std::map<Principal, std::unique_ptr<Canister>> canisters;
  std::atomic<u64> total_messages = 0;
  std::atomic<u64> total_instructions = 0;
  /// The entry of the last call that was collected, for the next call to use.
  std::map<u64, Ingress>::node_type spare_ingress;
  /// For the executions that the driving thread runs alone.
  Executor executor{world};

 private:
  std::optional<Reject> inspect(const Message& request);
  Ingress& add_ingress(u64 ticket);
  void run_batch(std::span<Message> messages);
  void run_system_entry(Canister& canister, ExecutionState& machine, Entry entry, const InstallOptions& options,
                        const Lineage& lineage, u64& limit);

  /// Not part of the state, so that a restored subnet does not issue one again.
  u64 tickets_ = 0;
  bool is_driven_ = false;
  std::vector<Message> wave_;
  std::vector<Parcel> parcels_;
  Workers workers_{world};
};

/// Throws Error if the variables break a limit, or repeat a name. Sorts them, as the replica does.
void check_environment(std::vector<EnvironmentVariable>& environment);

}  // namespace tally::runtime
