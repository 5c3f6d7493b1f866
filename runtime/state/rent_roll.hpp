// Collects rent from all canisters, without visiting the idle ones.
//
// A sleeping canister's daily rent does not change, so it need not pay at each collection. The roll only notes how long
// each period was, and the canister pays for them all when somebody next looks at it. Each period is rounded by itself,
// so the balance is then exactly what it would have been.
#pragma once

#include <deque>
#include <functional>

#include "runtime/state/canister.hpp"

namespace tally::runtime {

class RentRoll {
 public:
  using Canisters = std::map<Principal, std::unique_ptr<Canister>>;

  /// Takes the rent that is due at this time, and calls `on_bankruptcy` with each canister that cannot pay.
  void collect(const Canisters& canisters, u64 time, const std::function<void(Canister&)>& on_bankruptcy);
  /// Makes the canister pay what it owes. It must come before any use of a canister that is new or has slept.
  void wake(Canister& canister);
  /// The same for all canisters.
  void settle_all(const Canisters& canisters);
  /// The canister is awake, and is being deleted.
  void remove(const Canister& canister) { payers_.erase(canister.id); }

 private:
  /// Sleeping canisters that last paid at the same moment, and so are always due together.
  struct Cohort {
    u64 paid_until = 0;
    /// How much longer the poorest of them is sure to afford its rent.
    u64 affordable_seconds = ~u64{0};
    /// How many periods of each length, in seconds, they owe rent for.
    std::map<u64, u64> periods{};
  };

  void defer_sleepers(const Canisters& canisters, u64 time);
  [[nodiscard]] bool can_defer_until(u64 time) const;
  void note_due_periods(u64 time);
  void settle(Canister& canister);

  /// While this is false, no canister owes anything, and there are no cohorts and no payers.
  bool is_deferring_ = false;
  std::vector<Cohort> cohorts_;
  /// The positions of all cohorts, by `paid_until`, so those that are due come first.
  std::deque<std::size_t> turns_;
  /// The canisters that are in no cohort. They pay at each collection.
  std::map<Principal, Canister*> payers_;
  /// How many payers have been visited since the cohorts were made.
  std::size_t visits_ = 0;
  /// No canister's rent is paid only until an earlier time than this.
  u64 all_paid_until_ = 0;
};

}  // namespace tally::runtime
