// PocketIC's two times: that of the next round, which a client sets, and that of the last, which queries see.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "tally/subnet.hpp"

namespace tally::server {

/// A time that would not fit in 64 bits becomes the latest that does.
constexpr std::uint64_t time_after(std::uint64_t time, std::uint64_t nanoseconds) {
  return time + std::min(nanoseconds, std::numeric_limits<std::uint64_t>::max() - time);
}

/// The subnet's own time is the last round's.
class RoundClock {
 public:
  RoundClock(Subnet& subnet, std::function<void()> after_round)
      : subnet_(subnet), after_round_(std::move(after_round)), now_(subnet.time()) {}

  [[nodiscard]] std::uint64_t now() const { return now_; }
  static constexpr int kRoundsPerAwait = 100;

  /// Neither takes a time in the past, or runs a round. Queries see the certified time at once.
  void set_time(std::uint64_t time);
  void set_certified_time(std::uint64_t time);
  /// Runs a round.
  void tick();
  /// Runs rounds until `is_done` holds. Gives false if kRoundsPerAwait of them are not enough.
  bool tick_until(const std::function<bool()>& is_done);
  /// How many rounds have run.
  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }

 private:
  Subnet& subnet_;
  std::function<void()> after_round_;
  std::uint64_t now_;
  std::uint64_t rounds_ = 0;
};

}  // namespace tally::server
