// Whether any client is using the server, for `--ttl`.
#pragma once

#include <chrono>
#include <mutex>
#include <set>

namespace tally::server {

/// Safe on any number of threads.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  /// A request on this socket has begun or ended.
  void begin(int socket);
  void end(int socket);
  /// Zero while a client waits for a reply. One that has left counts no longer, even if its request is still served.
  Clock::duration idle_time();

 private:
  std::mutex mutex_;
  std::multiset<int> sockets_;
  Clock::time_point last_seen_ = Clock::now();
};

}  // namespace tally::server
