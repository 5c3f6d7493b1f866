// Elapsed time, in seconds.
#pragma once

#include <ctime>

namespace tally::cli::lab {

template <clockid_t kClock>
class BasicStopwatch {
 public:
  [[nodiscard]] double seconds() const {
    const timespec end = now();
    return static_cast<double>(end.tv_sec - start_.tv_sec) + static_cast<double>(end.tv_nsec - start_.tv_nsec) / 1e9;
  }

 private:
  static timespec now() {
    timespec time{};
    clock_gettime(kClock, &time);
    return time;
  }

  timespec start_ = now();
};

using Stopwatch = BasicStopwatch<CLOCK_MONOTONIC>;
/// The calling thread's processor time, which leaves out the spells in which other programs had the processor.
using TurnStopwatch = BasicStopwatch<CLOCK_THREAD_CPUTIME_ID>;

}  // namespace tally::cli::lab
