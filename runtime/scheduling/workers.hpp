// Delivers a batch of parcels: each canister's in order, different canisters' side by side.
#pragma once

#include <condition_variable>
#include <deque>
#include <span>
#include <thread>

#include "runtime/execution/delivery.hpp"

namespace tally::runtime {

class Workers {
 public:
  /// The thread that calls `deliver` is one of the world's workers.
  Workers(World& world, const SubnetState& subnet);
  ~Workers();

  /// Skips parcels without a canister. Returns when all are delivered.
  void deliver(std::span<Parcel> parcels);

 private:
  /// One canister's parcels. A lane that pauses goes to the back, so that the others get their turn.
  struct Lane {
    /// The number in the batch, counting from 1, of the parcel that is being delivered or comes next; 0 after the last.
    std::size_t parcel;
    /// The delivery of that parcel, while it is paused. It goes with the lane, so that any worker can resume it.
    std::unique_ptr<Delivery> paused{};
  };

  /// Delivers the lane's parcels until one pauses, and gives whether the lane is done. `own` is this worker's delivery,
  /// which it gives up to a lane that pauses.
  bool drive(Lane& lane, std::unique_ptr<Delivery>& own);
  /// Drives the first waiting lane. The lock is held before and after, but not meanwhile.
  void take_lane(std::unique_lock<std::mutex>& lock, std::unique_ptr<Delivery>& own);
  void serve();
  void stop();

  World& world_;
  const SubnetState& subnet_;
  std::unique_ptr<Delivery> drivers_delivery_;
  std::span<Parcel> parcels_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Lane> waiting_;
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tally::runtime
