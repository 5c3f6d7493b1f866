#include "runtime/scheduling/workers.hpp"

#include <fmt/core.h>

#include <cassert>

#include "vm/exec/thread.hpp"

namespace tally::runtime {

Workers::Workers(World& world, const SubnetState& subnet) : world_(world), subnet_(subnet) {
  try {
    while (threads_.size() + 1 < world.options.workers) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    stop();
    throw Error(fmt::format("cannot start {} workers: {}", world.options.workers, error.what()));
  }
}

Workers::~Workers() { stop(); }

void Workers::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool Workers::drive(Lane& lane, std::unique_ptr<Delivery>& own) {
  if (lane.paused) {
    if (!lane.paused->resume()) return false;
    own = std::move(lane.paused);
    lane.parcel = parcels_[lane.parcel - 1].next;
  }
  if (!own) own = std::make_unique<Delivery>(world_, subnet_);
  for (; lane.parcel != 0; lane.parcel = parcels_[lane.parcel - 1].next) {
    if (own->start(parcels_[lane.parcel - 1])) continue;
    lane.paused = std::move(own);
    return false;
  }
  return true;
}

void Workers::take_lane(std::unique_lock<std::mutex>& lock, std::unique_ptr<Delivery>& own) {
  Lane lane = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  try {
    const bool is_done = drive(lane, own);
    lock.lock();
    if (!is_done) return waiting_.push_back(std::move(lane));
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    failure_ = std::current_exception();
  }
  assert(unfinished_ != 0);
  --unfinished_;
  if (unfinished_ == 0) changed_.notify_all();
}

void Workers::serve() {
  const vm::Thread attached;
  std::unique_ptr<Delivery> own;
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    if (is_stopping_) return;
    take_lane(lock, own);
  }
}

/// Links each canister's parcels into a lane, and then works on the lanes beside the other threads. A lone parcel, the
/// common case, needs neither the lock nor the others.
void Workers::deliver(std::span<Parcel> parcels) {
  parcels_ = parcels;
  if (parcels.size() == 1) {
    Lane lane{parcels[0].canister != nullptr ? 1U : 0U};
    while (!drive(lane, drivers_delivery_)) continue;
    return;
  }
  std::unique_lock lock(mutex_);
  for (std::size_t i = 1; i <= parcels.size(); ++i) {
    Canister* canister = parcels[i - 1].canister;
    if (canister == nullptr) continue;
    const std::size_t last = std::exchange(canister->last_parcel, i);
    if (last != 0) {
      parcels[last - 1].next = i;
    } else {
      waiting_.push_back({i});
    }
  }
  for (const Lane& lane : waiting_) parcels[lane.parcel - 1].canister->last_parcel = 0;
  unfinished_ = waiting_.size();
  if (unfinished_ > 1) changed_.notify_all();
  while (unfinished_ != 0) {
    if (waiting_.empty()) {
      changed_.wait(lock);
    } else {
      take_lane(lock, drivers_delivery_);
    }
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace tally::runtime
