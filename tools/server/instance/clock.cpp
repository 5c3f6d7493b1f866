#include "tools/server/instance/clock.hpp"

#include <cassert>

namespace tally::server {

void RoundClock::set_time(std::uint64_t time) {
  assert(time >= now_);
  now_ = time;
}

void RoundClock::set_certified_time(std::uint64_t time) {
  // PocketIC takes this for no change, even if no round has had that time yet.
  if (time == now_) return;
  set_time(time);
  subnet_.set_time(time);
}

void RoundClock::tick() {
  // No two rounds have the same time.
  if (now_ == subnet_.time()) now_ = time_after(now_, 1);
  subnet_.set_time(now_);
  ++rounds_;
  subnet_.tick();
  after_round_();
}

bool RoundClock::tick_until(const std::function<bool()>& is_done) {
  for (int round = 0; round < kRoundsPerAwait; ++round) {
    if (is_done()) return true;
    tick();
  }
  return false;
}

}  // namespace tally::server
