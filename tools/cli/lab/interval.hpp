// Estimates from noisy samples.
#pragma once

#include <optional>
#include <vector>

namespace tally::cli::lab {

struct Interval {
  double low = 0;
  double high = 0;
};

struct Estimate {
  double value = 0;
  /// Holds the true value 95 times in 100. One sample gives none.
  std::optional<Interval> interval{};
};

/// These three need a sample at least.
double median(std::vector<double> samples);
/// The centre of independent samples. A few wild ones move neither it nor its interval.
Estimate estimate(std::vector<double> samples);
/// The same for ratios, where a half is as far from 1 as a double.
Estimate estimate_ratio(std::vector<double> ratios);

}  // namespace tally::cli::lab
