// What all of a subnet's executions share: its options, its hooks, and the flag that cancels them.
#pragma once

#include <atomic>
#include <mutex>

#include "tally/subnet.hpp"

namespace tally::runtime {

/// While workers run, only `cancelled` changes.
struct World {
  SubnetOptions options;
  Hooks hooks{};
  std::atomic<bool> cancelled = false;
  std::mutex slice_hook_mutex{};

  void throw_if_cancelled() {
    if (cancelled.load(std::memory_order_relaxed) && cancelled.exchange(false)) throw Cancelled();
  }
};

}  // namespace tally::runtime
