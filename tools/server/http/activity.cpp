#include "tools/server/http/activity.hpp"

#include <poll.h>

#include <algorithm>
#include <cassert>

namespace tally::server {
namespace {

bool is_connected(int socket) {
  pollfd hang_up{socket, POLLRDHUP, 0};
  return poll(&hang_up, 1, 0) == 0;
}

}  // namespace

void Activity::begin(int socket) {
  const std::lock_guard lock(mutex_);
  sockets_.insert(socket);
  last_seen_ = Clock::now();
}

void Activity::end(int socket) {
  const std::lock_guard lock(mutex_);
  const auto found = sockets_.find(socket);
  assert(found != sockets_.end());
  sockets_.erase(found);
  last_seen_ = Clock::now();
}

Activity::Clock::duration Activity::idle_time() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (std::ranges::any_of(sockets_, is_connected)) last_seen_ = now;
  return now - last_seen_;
}

}  // namespace tally::server
