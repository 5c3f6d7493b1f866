// A line of a terminal that shows how a search is going. Where standard error is no terminal, it shows nothing.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "tools/cli/console/output.hpp"
#include "tools/cli/search/deadline.hpp"

namespace tally::cli {

class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  /// Asks for the text only a few times a second.
  template <typename Text>
  void update(const Text& text) {
    if (!is_terminal_ || !next_.has_passed()) return;
    next_ = Deadline(kSecondsBetween);
    is_shown_ = true;
    fmt::print(stderr, "{}{}", kEraseLine, text());
  }
  void clear() {
    if (is_shown_) fmt::print(stderr, "{}", kEraseLine);
    is_shown_ = false;
  }

 private:
  static constexpr double kSecondsBetween = 0.2;

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  Deadline next_{kSecondsBetween};
};

}  // namespace tally::cli
