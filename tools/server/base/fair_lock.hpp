// A lock that threads get in the order in which they ask. With std::mutex, a live instance that always has another
// round to run could keep every request waiting.
#pragma once

#include <cassert>
#include <condition_variable>
#include <list>
#include <mutex>

namespace tally::server {

class FairLock {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    const auto place = line_.emplace(line_.end());
    place->wait(guard, [&] { return place == line_.begin(); });
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    assert(!line_.empty() && "the lock is held");
    line_.pop_front();
    if (!line_.empty()) line_.front().notify_one();
  }

 private:
  std::mutex mutex_;
  /// An entry for each thread that holds the lock or waits for it. The first holds it.
  std::list<std::condition_variable> line_;
};

}  // namespace tally::server
