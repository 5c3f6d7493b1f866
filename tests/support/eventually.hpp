// Waiting for what another thread or process does.
#pragma once

#include <chrono>
#include <thread>

namespace tally::test {

/// Gives whether the condition came to hold. It gives up after twenty seconds.
template <typename Condition>
bool eventually(Condition holds) {
  for (int i = 0; i < 2000 && !holds(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

}  // namespace tally::test
