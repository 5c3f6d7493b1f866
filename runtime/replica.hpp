// The parts of a subnet, joined. tally::Subnet is its public face.
#pragma once

#include "runtime/scheduling/rounds.hpp"

namespace tally::runtime {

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

  /// Throws Error for options that cannot work.
  explicit Replica(SubnetOptions options);

  World& world() { return world_; }
  SubnetState& state() { return state_; }
  Driver& driver() { return driver_; }
  Scheduler& scheduler() { return scheduler_; }
  Rounds& rounds() { return rounds_; }

  /// Keeps a query about all canisters from looking at those that have only been called earlier.
  void let_idle_sleep() {
    if (!is_driven_) state_.roster().let_idle_sleep();
  }

  /// Queues a user's call, or answers it at once if it is refused.
  Ticket submit(Call&& call);
  Response query(const Call& call);
  void remove_subnet(const Principal& subnet);

 private:
  World world_;
  SubnetState state_{world_.options, std::bind_front(&World::warn, &world_)};
  Driver driver_{world_, state_};
  Scheduler scheduler_{driver_};
  Rounds rounds_{driver_, scheduler_};
  bool is_driven_ = false;
};

}  // namespace tally::runtime
