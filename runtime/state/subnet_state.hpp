// All that a subnet remembers: its canisters, the messages between them, and its clock. Nothing here runs a canister.
#pragma once

#include <set>

#include "runtime/state/canister.hpp"
#include "runtime/state/ingress_history.hpp"
#include "runtime/state/queue.hpp"
#include "runtime/state/rent_roll.hpp"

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
  std::set<Hash> compiled{};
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

/// The part of the state that belongs to no canister.
struct CommonState {
  u64 time = 0;
  Counters counters;
  Queue queue;
  IngressHistory ingress;
  std::map<u64, Outcall> outcalls;
  /// By the first id of each.
  std::map<u64, HostSubnetState> host_subnets;
  /// The totals of deleted canisters, and the cycles that were on their way to one.
  Account closed_accounts;
};

/// The whole state at one moment. tally::Snapshot is its public face.
struct Checkpoint {
  Costs costs;
  CommonState common;
  std::vector<std::pair<CanisterState, std::optional<ExecutionState::Image>>> canisters;
};

/// While messages run, workers only read its time, and each changes only the canister that it has.
class SubnetState {
 public:
  using Canisters = RentRoll::Canisters;
  using Awake = std::map<Principal, Canister*>;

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
  bool note_compilation(const HostSubnet& host_subnet, const Hash& module) {
    return common_.host_subnets[host_subnet.range.first].compiled.insert(module).second;
  }

  // Canisters.

  /// The sleeping canisters first pay the rent that they owe, so this takes time even if the caller needs only one.
  [[nodiscard]] const Canisters& canisters() const {
    rent_roll_.settle_all(canisters_);
    return canisters_;
  }
  [[nodiscard]] Canister* find(const Principal& id) const {
    if (last_found_ != nullptr && last_found_->id == id) return last_found_;
    const auto found = canisters_.find(id);
    last_found_ = found != canisters_.end() ? found->second.get() : nullptr;
    if (last_found_ != nullptr) wake(*last_found_);
    return last_found_;
  }
  /// The awake canisters include every one that waits for the clock, so that a round need not look at the idle ones.
  /// Only a canister that has been found can begin to wait, and so `find` wakes it.
  [[nodiscard]] const Awake& awake() const { return awake_; }
  /// Drops the awake canisters that do not wait for the clock. After this call, a canister must be found again before
  /// it is changed.
  void let_idle_sleep();
  /// An empty canister that has no cycles, and is not among the others yet. Without an id it has the subnet's next free
  /// one. Throws Refusal.
  [[nodiscard]] std::unique_ptr<Canister> draft(const HostSubnet& host_subnet,
                                                const std::optional<Principal>& id) const;
  /// Adds a canister that `draft` made, and records its creation as the first change in its history.
  Canister& add(std::unique_ptr<Canister> canister, const Author& author, const std::optional<Hash>& environment_hash);
  /// The canister must have no call context. Its cycles are lost.
  void remove(Canister& canister);
  /// Gives a canister the cycles that it starts with, out of nothing.
  void endow(Canister& canister, Cycles cycles) const;
  /// Adds a change to the canister's history. The change must have been made, and the canister's version raised.
  void record_change(Canister& canister, const Author& author, Change::Details details) const;
  /// Posts what a change to the canister calls for.
  void react(Canister& canister, const std::shared_ptr<RootTotals>& root);

  // Messages.

  /// Queues a message, or files it if it is the response to a user.
  void post(Message&& message) {
    if (message.kind == Message::Kind::response && message.origin.kind != Origin::Kind::canister) {
      assert(message.cycles.amount() == 0);
      common_.ingress.answer(message.origin.token, std::move(message.payload));
      return;
    }
    RootTotals& root = *message.lineage.root;
    ++root.messages;
    message.is_runaway = root.messages > options_.messages_per_call;
    if (options_.pocket_ic_version) delay_if_remote(message);
    common_.queue.push(std::move(message));
  }
  Queue& queue() { return common_.queue; }
  [[nodiscard]] const Queue& queue() const { return common_.queue; }
  IngressHistory& ingress() { return common_.ingress; }
  std::map<u64, Outcall>& outcalls() { return common_.outcalls; }

  // Cycles.

  /// The canister's account or, if it is gone, the one that has taken over its totals.
  Account& account_of(const Principal& canister);
  [[nodiscard]] Audit audit() const;
  /// Takes the rent that is due, and calls `on_bankruptcy` with each canister that cannot pay.
  void collect_rent(const std::function<void(Canister&)>& on_bankruptcy) {
    rent_roll_.collect(canisters_, time(), on_bankruptcy);
  }

  // The whole, in checkpoint.cpp.

  [[nodiscard]] std::shared_ptr<const Checkpoint> save() const;
  /// `code` may be null. Otherwise it stands in for each program that has its hash.
  void restore(const Checkpoint& saved, const std::shared_ptr<const Program>& code);
  [[nodiscard]] std::string hash() const;

 private:
  void delay_if_remote(Message& message) const;
  [[nodiscard]] bool reaches_later_subnet(const Message& message) const;
  void wake(Canister& canister) const {
    if (canister.is_awake) return;
    awake_.emplace(canister.id, &canister);
    canister.is_awake = true;
    rent_roll_.wake(canister);
  }

  const SubnetOptions& options_;
  Warn warn_;
  Topology topology_;
  CommonState common_;
  Canisters canisters_;
  mutable RentRoll rent_roll_;
  mutable Awake awake_;
  /// Most messages are for the same canister as the one before. It is awake.
  mutable Canister* last_found_ = nullptr;
};

}  // namespace tally::runtime
