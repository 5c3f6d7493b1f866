// Live mode: an instance's clock follows the wall's, and its rounds run by themselves.
#pragma once

#include <atomic>

#include "tally/http.hpp"
#include "tools/server/base/alarm.hpp"

namespace tally::server {

class Instance;

/// Nanoseconds since 1970.
std::uint64_t wall_time();

/// Only an operation of the instance may call its functions, except `is_on`.
class LiveMode {
 public:
  /// Without `reaches_network`, an outcall that is made in live mode fails.
  LiveMode(Instance& instance, bool reaches_network) : instance_(instance), reaches_network_(reaches_network) {}

  [[nodiscard]] bool is_on() const { return is_on_; }
  /// Rounds are then at least `delay` apart. Throws Error if it is on already.
  void start(std::chrono::milliseconds delay);
  void stop();

  // These three do nothing while the mode is off.
  void follow_wall();
  /// Runs rounds until `is_done` or no message is queued. This spares a call the wait for another thread.
  void hurry(const std::function<bool()>& is_done);
  void plan_next_round();

 private:
  using Clock = Alarm::Clock;

  [[nodiscard]] std::optional<Clock::time_point> next_round() const;
  void note_lead(std::uint64_t wall);
  void run_planned_round();
  std::optional<HttpAnswer> make_outcall(const HttpRequest& outcall);

  Instance& instance_;
  const bool reaches_network_;
  std::atomic<bool> is_on_ = false;
  std::chrono::milliseconds delay_{};
  /// How far a client has set the clock ahead of the wall's.
  std::uint64_t lead_ = 0;
  /// The earliest times for the next round, and for the next that no message causes.
  Clock::time_point not_before_;
  Clock::time_point not_idly_before_;
  bool had_messages_ = false;
  /// Outcalls with lower ids have been made, and are not made again when the mode is stopped and started.
  std::uint64_t first_unmade_outcall_ = 0;
  Alarm alarm_{[this] { run_planned_round(); }};
};

}  // namespace tally::server
