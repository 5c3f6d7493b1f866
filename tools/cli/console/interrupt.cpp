#include "tools/cli/console/interrupt.hpp"

#include <atomic>

namespace tally::cli {
namespace {

std::atomic<bool> is_pressed = false;
std::atomic<Subnet*> watched = nullptr;
int nesting = 0;
std::atomic<int> held_signal = 0;

void hold(int signal) { held_signal = signal; }

void note_press(int /*signal*/) {
  is_pressed = true;
  if (Subnet* subnet = watched) subnet->cancel();
}

/// A press at the very end of an action leaves a cancellation that the subnet has not seen, and that would hit its next
/// use. So this cancels in any case, and calls `run`, which throws Cancelled before it runs a message.
void throw_if_pressed_during(Subnet& subnet) {
  watched = nullptr;
  if (!is_pressed.exchange(false)) return;
  subnet.cancel();
  subnet.run();
}

}  // namespace

CtrlC::CtrlC(Second second) {
  ++nesting;
  if (nesting != 1) return;
  struct sigaction action {};
  action.sa_handler = note_press;
  action.sa_flags = second == Second::kills ? static_cast<int>(SA_RESTART | SA_RESETHAND) : SA_RESTART;
  sigaction(SIGINT, &action, &before_);
}

CtrlC::~CtrlC() {
  --nesting;
  if (nesting == 0) sigaction(SIGINT, &before_, nullptr);
}

bool CtrlC::is_waiting() { return is_pressed; }

void CtrlC::throw_if_pressed() {
  if (is_pressed.exchange(false)) throw Cancelled();
}

void CtrlC::watch(Subnet& subnet, const std::function<void()>& action) {
  const CtrlC noted;
  watched = &subnet;
  try {
    if (!is_pressed) action();
  } catch (...) {
    throw_if_pressed_during(subnet);
    throw;
  }
  throw_if_pressed_during(subnet);
}

HeldSignals::HeldSignals() {
  struct sigaction action {};
  action.sa_handler = hold;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &before_[i]);
}

HeldSignals::~HeldSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  if (const int signal = held_signal.exchange(0)) std::raise(signal);
}

}  // namespace tally::cli
