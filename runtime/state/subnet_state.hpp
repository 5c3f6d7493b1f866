// All that a subnet remembers: its canisters, the messages between them, and its clock. Nothing here runs a canister.
#pragma once

#include "runtime/state/canister.hpp"
#include "runtime/state/ingress_history.hpp"
#include "runtime/state/queue.hpp"

namespace tally::runtime {

struct Outcall {
  HttpRequest request;
  Message call;
  /// The transform's method and context.
  std::optional<std::pair<std::string, Bytes>> transform;
};

/// Each of these counts the things of its kind so far, and so numbers the next.
struct Counters {
  u64 executions = 0;
  u64 call_contexts = 0;
  u64 outcalls = 0;
  u64 random_draws = 0;
};

/// The part of the state that belongs to no canister.
struct CommonState {
  u64 time = 0;
  Counters counters;
  Queue queue;
  IngressHistory ingress;
  std::map<u64, Outcall> outcalls;
  /// For each range.
  std::vector<u64> next_ids;
  /// The totals of deleted canisters, and the cycles that were on their way to one.
  Account closed_accounts;
};

/// The whole state at one moment. tally::Snapshot is its public face.
struct Checkpoint {
  CommonState common;
  std::vector<std::pair<CanisterState, std::optional<ExecutionState::Image>>> canisters;
};

/// While messages run, workers only read it, and each changes only the canister that it has.
class SubnetState {
 public:
  using Canisters = std::map<Principal, std::unique_ptr<Canister>>;

  /// The options outlast it.
  explicit SubnetState(const SubnetOptions& options);

  [[nodiscard]] u64 time() const { return common_.time; }
  /// Throws Error for a time in the past.
  void set_time(u64 time);
  Counters& counters() { return common_.counters; }

  // Canisters.

  [[nodiscard]] const Canisters& canisters() const { return canisters_; }
  [[nodiscard]] Canister* find(const Principal& id) const {
    const auto found = canisters_.find(id);
    return found != canisters_.end() ? found->second.get() : nullptr;
  }
  /// `near` is a subnet's id or a canister's. Throws Refusal.
  Canister& create(const std::optional<Principal>& id, const std::optional<Principal>& near, Settings settings);
  void remove(Canister& canister);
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
    message.is_runaway = ++message.lineage.root->messages > options_.messages_per_call;
    common_.queue.push(std::move(message));
  }
  Queue& queue() { return common_.queue; }
  [[nodiscard]] const Queue& queue() const { return common_.queue; }
  IngressHistory& ingress() { return common_.ingress; }
  std::map<u64, Outcall>& outcalls() { return common_.outcalls; }

  // Cycles.

  /// For a refund whose canister is gone.
  void lose(Purse& cycles) { common_.closed_accounts.lose(cycles); }
  [[nodiscard]] Audit audit() const;

  // The whole, in checkpoint.cpp.

  [[nodiscard]] std::shared_ptr<const Checkpoint> save() const;
  /// `code` may be null. Otherwise it stands in for each program that has its hash.
  void restore(const Checkpoint& saved, const std::shared_ptr<const Program>& code);
  [[nodiscard]] std::string hash() const;

 private:
  const SubnetOptions& options_;
  CommonState common_;
  Canisters canisters_;
};

}  // namespace tally::runtime
