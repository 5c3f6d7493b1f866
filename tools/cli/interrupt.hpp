// Ctrl-C, as the exception Cancelled.
#pragma once

#include <csignal>
#include <functional>

#include "tally/subnet.hpp"

namespace tally::cli {

/// While one lives, Ctrl-C is noted and does not end the process. Of nested ones only the outermost has an effect.
class CtrlC {
 public:
  /// What a press does while an earlier one has not been acted on.
  enum class Second : std::uint8_t { kills, is_harmless };

  explicit CtrlC(Second second = Second::kills);
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;
  ~CtrlC();

  /// Whether a press has not been acted on. Any thread may ask.
  static bool is_waiting();
  /// Throws Cancelled, once for each press.
  static void throw_if_pressed();
  /// A press during the action cancels the subnet's messages, and throws Cancelled. The subnet stays usable.
  static void watch(Subnet& subnet, const std::function<void()>& action);

 private:
  struct sigaction before_ {};
};

}  // namespace tally::cli
