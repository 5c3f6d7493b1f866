// Calls a function at a set time, on a thread of its own that sleeps until then.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace tally::server {

/// Safe on any number of threads. It has no thread until it is first set.
class Alarm {
 public:
  using Clock = std::chrono::steady_clock;

  /// `ring` must not throw, and may set the alarm again.
  explicit Alarm(std::function<void()> ring) : ring_(std::move(ring)) {}
  /// Waits for `ring` to return, if it is running.
  ~Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  /// Replaces the time that was set. An empty one turns the alarm off.
  void set(std::optional<Clock::time_point> time);

 private:
  void keep_watch();

  std::function<void()> ring_;
  std::mutex mutex_;
  std::condition_variable is_sooner_;
  std::optional<Clock::time_point> time_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace tally::server
