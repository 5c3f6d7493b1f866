// Ctrl-C, as the exception Cancelled; and work that no signal should cut short.
#pragma once

#include <array>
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

/// While one lives, a signal that would end the process waits, so that files are written whole and in step. A second
/// signal of the same kind does not wait. They do not nest.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace tally::cli
