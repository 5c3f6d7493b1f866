// All that a subnet remembers: its canisters, the messages between them, and its clock. Nothing here runs a canister.
#pragma once

#include <set>

#include "runtime/state/call_table.hpp"
#include "runtime/state/canister.hpp"
#include "runtime/state/queue.hpp"
#include "runtime/state/roster.hpp"

namespace tally::runtime {

/// An HTTPS outcall that waits for the embedder's answer.
struct Outcall {
  HttpRequest request{};
  Message call{};
  u64 time = 0;
  /// The transform's method and context.
  std::optional<std::pair<std::string, Bytes>> transform{};
};

/// What a subnet's deleted canisters have added to its metrics.
struct PastUsage {
  Usage usage;
  Cycles burnt = 0;
};

/// What changes about one of the subnets.
struct HostSubnetState {
  u64 next_id = 0;
  /// The modules that it has compiled, which cost less to install again.
  SharedMap<Hash, bool> compiled{};
  PastUsage of_deleted{};
};

/// Each of these counts the things of its kind so far, and so numbers the next.
struct Counters {
  u64 executions = 0;
  u64 call_contexts = 0;
  u64 outcalls = 0;
  u64 random_draws = 0;
  u64 rounds = 0;
};

/// The part of the state that belongs neither to a canister nor to the queue.
struct CommonState {
  u64 time = 0;
  Counters counters;
  CallTable calls;
  SharedMap<u64, Outcall> outcalls;
  /// By the first id of each.
  SharedMap<u64, HostSubnetState> host_subnets;
  /// The totals of deleted canisters, and the cycles that were on their way to one.
  Account closed_accounts;
};

/// The whole state at one moment. It shares with other checkpoints all that has not changed between them.
/// tally::Snapshot is its public face.
struct Checkpoint {
  Costs costs;
  CommonState common;
  Queue::Image queue;
  Roster::Image roster;
};

/// While messages run, workers only read its time, and each changes only the canister that it has.
class SubnetState {
 public:
  /// While one lives, what is posted counts as caused by the message that had this count.
  class Cause {
   public:
    Cause(SubnetState& subnet, std::shared_ptr<u64>& caused) : subnet_(subnet) { subnet.cause_ = &caused; }
    Cause(const Cause&) = delete;
    Cause& operator=(const Cause&) = delete;
    ~Cause() { subnet_.cause_ = nullptr; }

   private:
    SubnetState& subnet_;
  };

  /// The options must outlast the state.
  explicit SubnetState(
      SubnetOptions& options, Warn warn = [](const Principal&, std::string_view) {});

  [[nodiscard]] u64 time() const { return common_.time; }
  /// Throws Error for a time in the past.
  void set_time(u64 time);
  Counters& counters() { return common_.counters; }
  [[nodiscard]] const CommonState& common() const { return common_; }

  // Subnets.

  [[nodiscard]] const Topology& topology() const { return topology_; }
  void add_subnet(IdRange range);
  /// The subnet must have no canister left.
  void remove_subnet(const HostSubnet& host_subnet);
  /// Where a canister lives, or would live; null if no subnet hosts its id.
  [[nodiscard]] const HostSubnet* subnet_of(const Principal& canister) const;
  [[nodiscard]] SubnetMetrics metrics(const HostSubnet& host_subnet) const;
  /// Gives whether the subnet compiles this module for the first time.
  bool note_compilation(const HostSubnet& host_subnet, const Hash& module);

  // Canisters.

  Roster& roster() { return roster_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }
  Canister* find(const Principal& id) { return roster_.find(id); }
  [[nodiscard]] const Canister* peek(const Principal& id) const { return roster_.peek(id); }
  /// An empty canister that has no cycles, and is not among the others yet. Without an id it has the subnet's next free
  /// one. The id of a built-in canister counts as free. Throws Refusal.
  [[nodiscard]] std::unique_ptr<Canister> draft(const HostSubnet& host_subnet,
                                                const std::optional<Principal>& id) const;
  /// Adds a canister that `draft` made, and records its creation as the first change in its history.
  Canister& add(std::unique_ptr<Canister> canister, const Author& author, const std::optional<Hash>& environment_hash);
  /// The canister must have no call context. Its cycles are lost.
  void remove(Canister& canister);
  /// Gives a canister the cycles that it starts with, out of nothing.
  static void endow(Canister& canister, Cycles cycles);
  /// Adds a change to the canister's history. The change must have been made, and the canister's version raised.
  void record_change(Canister& canister, const Author& author, Change::Details details) const;
  /// Posts what a change to the canister calls for.
  void react(Canister& canister, u64 ticket = 0);

  // Messages.

  /// Queues a message, or files it if it is the response to a user.
  void post(Message&& message) {
    if (message.kind == Message::Kind::response && message.origin.kind != Origin::Kind::canister) {
      assert(message.cycles.amount() == 0);
      common_.calls.answer(message.origin.token, std::move(message.payload));
      return;
    }
    if (cause_ != nullptr) {
      if (!*cause_) *cause_ = std::make_shared<u64>(1);
      message.caused = *cause_;
      message.is_runaway = ++**cause_ > options_.messages_per_call;
    }
    if (options_.ranges.size() > 1 || options_.pocket_ic_version) route(message);
    queue_.push(std::move(message));
  }
  Queue& queue() { return queue_; }
  [[nodiscard]] const Queue& queue() const { return queue_; }
  CallTable& calls() { return common_.calls; }
  SharedMap<u64, Outcall>& outcalls() { return common_.outcalls; }

  // Cycles.

  /// The canister's account or, if it is gone, the one that has taken over its totals.
  Account& account_of(const Principal& canister);
  /// It visits everything that holds cycles.
  [[nodiscard]] Audit audit() const;
  [[nodiscard]] CyclesBurnt burnt() const { return roster_.burnt() += common_.closed_accounts.burnt(); }

  // The whole, in checkpoint.cpp.

  [[nodiscard]] std::shared_ptr<const Checkpoint> save();
  /// `code` may be null. Otherwise it stands in for each program that has its hash.
  void restore(const Checkpoint& saved, const std::shared_ptr<const Program>& code);
  [[nodiscard]] std::string hash();

 private:
  void route(Message& message) const;
  [[nodiscard]] bool reaches_later_subnet(const Message& message) const;

  const SubnetOptions& options_;
  Warn warn_;
  Topology topology_;
  CommonState common_;
  Queue queue_;
  Roster roster_;
  std::shared_ptr<u64>* cause_ = nullptr;
};

}  // namespace tally::runtime
