// PocketIC's two times: that of the next round, which a client sets, and that of the last, which queries see.
#pragma once

#include <algorithm>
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
  explicit RoundClock(Subnet& subnet) : subnet_(subnet), now_(subnet.time()) {}

  [[nodiscard]] std::uint64_t now() const { return now_; }
  /// Both throw Error for a time in the past, and run no round. Queries see the certified time at once.
  void set_time(std::uint64_t time);
  void set_certified_time(std::uint64_t time);
  /// Runs a round.
  void tick();
  /// How many rounds have run.
  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }

 private:
  Subnet& subnet_;
  std::uint64_t now_;
  std::uint64_t rounds_ = 0;
};

}  // namespace tally::server
