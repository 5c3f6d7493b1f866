// The policies that bring time into it: each begins with what the clock has made due, and then runs waves.
#pragma once

#include "runtime/scheduling/scheduler.hpp"

namespace tally::runtime {

class Rounds {
 public:
  Rounds(Driver& driver, Scheduler& scheduler) : subnet_(driver.subnet()), scheduler_(scheduler) {}

  /// As Subnet's functions of the same names.
  void tick();
  void advance(u64 nanoseconds);

 private:
  /// Queues expired deadlines, due timers and, if asked, heartbeats. Gives whether there were any.
  bool start_round(bool with_heartbeats);

  SubnetState& subnet_;
  Scheduler& scheduler_;
};

}  // namespace tally::runtime
