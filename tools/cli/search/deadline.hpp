// When a search has to stop.
#pragma once

#include <chrono>
#include <optional>

namespace tally::cli {

class Deadline {
 public:
  /// Without a time, it never passes.
  explicit Deadline(std::optional<double> seconds = std::nullopt) : seconds_(seconds) {}

  [[nodiscard]] double elapsed_seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  /// Whether that is at least half of all the time that there was.
  [[nodiscard]] bool is_mostly(double seconds) const { return seconds_ && 2 * seconds >= *seconds_; }
  [[nodiscard]] Deadline later_by(double seconds) const {
    Deadline later = *this;
    if (later.seconds_) *later.seconds_ += seconds;
    return later;
  }
  [[nodiscard]] bool has_passed(double grace_seconds = 0) const {
    return seconds_ && elapsed_seconds() >= *seconds_ + grace_seconds;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  std::optional<double> seconds_;
};

}  // namespace tally::cli
