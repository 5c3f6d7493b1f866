// Collects rent from the sleeping canisters without visiting them.
//
// A sleeping canister's daily rent does not change, so it need not pay at each collection. The roll only notes how long
// each period was, and the canister pays for them all when it wakes. Each period is rounded by itself, so the balance
// is then exactly what it would have been.
#pragma once

#include "runtime/state/canister.hpp"

namespace tally::runtime {

class RentRoll {
 public:
  /// For a canister that falls asleep. One that may soon run out of cycles is left to pay by itself.
  void defer(Canister& canister);
  /// Makes a canister pay what it owes, and takes it off the roll.
  void settle(Canister& canister);
  /// The account as it will be once the canister has paid.
  [[nodiscard]] Account settled_account(const Canister& canister) const;
  /// What all the canisters owe.
  [[nodiscard]] const CyclesBurnt& owed() const { return owed_; }

  [[nodiscard]] bool is_due(u64 time) const;
  /// Whether every canister on the roll is sure to afford the rent that is due.
  [[nodiscard]] bool is_affordable(u64 time) const;
  void collect(u64 time);

 private:
  friend struct Stored;

  /// How many periods there were of each length in seconds.
  using Periods = std::map<u64, u64>;

  /// The canisters that last paid at one moment, which is the cohort's key.
  ///
  /// Cohorts that are due at the same collection are due together from then on. So the younger follows the older, and
  /// only the leader is kept up to date. A follower owes its own periods and its leader's. Those that the leader had
  /// before are taken off its own, whose counts may thus wrap below zero.
  struct Cohort {
    Periods periods{};
    std::optional<u64> leader{};
    /// Its canisters and its followers.
    u64 members = 0;
    /// Of a leader: the key of its schedule.
    u64 paid_until = 0;
  };

  /// When a leader and all its followers are next due, and what they then owe. It goes by the end of their last period.
  struct Schedule {
    u64 leader = 0;
    /// How much longer the poorest of them is sure to afford its rent.
    u64 affordable_seconds = ~u64{0};
    /// How many of them have each rent.
    SharedMap<DailyRent, u64> rents{};
  };

  [[nodiscard]] Periods periods_of(u64 cohort) const;
  void follow(u64 cohort, u64 leader);
  void add_schedule(u64 paid_until, Schedule schedule);

  SharedMap<u64, Cohort> cohorts_;
  SharedMap<u64, Schedule> schedules_;
  CyclesBurnt owed_;
};

}  // namespace tally::runtime
