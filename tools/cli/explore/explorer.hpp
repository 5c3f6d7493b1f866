// The search through all orders of a script.
#pragma once

#include "tools/cli/explore/order.hpp"
#include "tools/cli/search/deadline.hpp"

namespace tally::cli {

struct Exploration {
  enum class End : std::uint8_t {
    /// No order is left, or one has failed.
    finished,
    out_of_time,
    out_of_memory,
  };

  End end = End::finished;
  /// The points that had more than one choice, each counted once.
  std::uint64_t states = 0;
  /// The shortest failing order that was found. It ends in a Failure, or in an Error.
  std::optional<Order> failing_order;
};

struct ExplorerOptions {
  bool with_faults = false;
  Deadline deadline{};
  /// By how much the process may grow.
  std::uint64_t memory_bytes = ~std::uint64_t{0};
  /// Called whenever an order has run to the end of the script.
  std::function<void()> on_end{};
  /// Called now and then with the number of states.
  std::function<void(std::uint64_t)> on_progress{};
};

/// The script must not have begun. Throws Cancelled, and passes on the Error of a statement before the first choice.
Exploration explore(Interleaving& interleaving, const ExplorerOptions& options);

}  // namespace tally::cli
