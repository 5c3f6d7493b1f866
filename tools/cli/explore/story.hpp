// A failing order, told so that a person can follow it.
#pragma once

#include "tools/cli/explore/order.hpp"

namespace tally::cli {

struct Story {
  /// Statements and messages. Earlier stretches of the script that had only one order are left out.
  std::vector<std::string> lines;
  std::string failure;
  /// Whether the failure is a statement that could not be carried out, and not a failed expectation.
  bool is_error = false;
};

/// Runs the order, from a script that has not begun. The text is not yet safe to print.
Story tell(const Order& order, const Script& script, Interleaving& interleaving, Session& session);

}  // namespace tally::cli
