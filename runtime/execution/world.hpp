// What all of a subnet's executions share: its options, its hooks, and the flag that cancels them.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "tally/subnet.hpp"

namespace tally::runtime {

/// While workers run, only `cancelled` and `unreadable_page` change.
struct World {
  SubnetOptions options;
  Hooks hooks{};
  std::atomic<bool> cancelled = false;
  /// Held during the hooks that may run on any worker, but never on two at once.
  std::mutex hook_mutex{};
  /// Why the executions were cancelled, if one of them needed a page that could not be read. The mutex guards it.
  std::exception_ptr unreadable_page{};

  void warn(const Principal& canister, std::string_view text) {
    const std::lock_guard lock(hook_mutex);
    if (hooks.on_warning) hooks.on_warning(canister, text);
  }

  void cancel_for(std::exception_ptr cause) {
    const std::lock_guard lock(hook_mutex);
    unreadable_page = std::move(cause);
    cancelled = true;
  }
  /// Throws once for each cancellation. It is called for every message, so a plain load comes before the exchange.
  void throw_if_cancelled() {
    if (!cancelled.load(std::memory_order_relaxed) || !cancelled.exchange(false)) return;
    const std::lock_guard lock(hook_mutex);
    if (unreadable_page) std::rethrow_exception(std::exchange(unreadable_page, nullptr));
    throw Cancelled();
  }
};

}  // namespace tally::runtime
