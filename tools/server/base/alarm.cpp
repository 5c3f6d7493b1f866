#include "tools/server/base/alarm.hpp"

namespace tally::server {

Alarm::~Alarm() {
  std::unique_lock lock(mutex_);
  is_ending_ = true;
  lock.unlock();
  is_sooner_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Alarm::set(std::optional<Clock::time_point> time) {
  const std::lock_guard lock(mutex_);
  if (is_ending_) return;
  if (time && !thread_.joinable()) thread_ = std::thread([this] { keep_watch(); });
  // The thread learns of a later time when it wakes for the earlier one.
  if (time && (!time_ || *time < *time_)) is_sooner_.notify_one();
  time_ = time;
}

void Alarm::keep_watch() {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    if (!time_) {
      is_sooner_.wait(lock);
    } else if (const Clock::time_point time = *time_; Clock::now() < time) {
      is_sooner_.wait_until(lock, time);
    } else {
      time_.reset();
      lock.unlock();
      ring_();
      lock.lock();
    }
  }
}

}  // namespace tally::server
