// Rounds, which run messages as the clock moves. A round begins with what the clock has made due, runs waves, and ends
// with rent.
#pragma once

#include "runtime/scheduling/scheduler.hpp"

namespace tally::runtime {

class Rounds {
 public:
  Rounds(Driver& driver, Scheduler& scheduler) : driver_(driver), subnet_(driver.subnet()), scheduler_(scheduler) {}

  /// As Subnet's functions of the same names.
  void tick();
  void advance(u64 nanoseconds);
  void run_due_timers();
  [[nodiscard]] std::optional<u64> next_due_time() const;

  // The parts of `advance`, for a policy that chooses the order of the messages itself.

  /// Moves the clock, and queues the timeouts.
  void move_clock(u64 nanoseconds);
  void queue_heartbeats();
  /// Runs the heartbeats, the timers and all messages, in waves.
  void run_tasks();
  void collect_rent();
  /// Gives the response that ends the canister's wait for a call that has a deadline.
  static Message expire(Canister& canister, u64 token);

 private:
  void run_as_pocket_ic();
  /// The canisters that have a timer due or, if asked, a heartbeat. A few may have neither.
  [[nodiscard]] std::vector<const Canister*> with_tasks(bool with_heartbeats) const;
  /// Puts due timers and, if asked, heartbeats ahead of the queued messages.
  void queue_tasks(bool with_heartbeats);
  void queue_tasks_in_turn();
  void time_out();
  void time_out_calls(Canister& canister);
  void time_out_stops(Canister& canister);

  Driver& driver_;
  SubnetState& subnet_;
  Scheduler& scheduler_;
};

}  // namespace tally::runtime
