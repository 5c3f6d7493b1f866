#include "tools/cli/lab/interval.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <span>

namespace tally::cli::lab {
namespace {

/// The 97.5% point of Student's t distribution. Past the table, its series in 1 / degrees is right to three digits.
double student_t(std::size_t degrees) {
  constexpr std::array kFirst{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};
  if (degrees <= kFirst.size()) return kFirst.at(degrees - 1);
  const double inverse = 1 / static_cast<double>(degrees);
  return 1.960 + inverse * (2.372 + inverse * (2.823 + inverse * 2.556));
}

double mean(std::span<const double> samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

}  // namespace

double median(std::vector<double> samples) {
  assert(!samples.empty());
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

/// A trimmed mean with Tukey and McLaughlin's interval. The lowest and the highest fifth are left out of the mean. For
/// the variance they are moved in to the nearest sample that was kept, since leaving them out would understate it.
Estimate estimate(std::vector<double> samples) {
  assert(!samples.empty());
  std::ranges::sort(samples);
  const std::size_t trimmed = samples.size() / 5;
  const std::span<const double> kept = std::span(samples).subspan(trimmed, samples.size() - 2 * trimmed);
  const double centre = mean(kept);
  if (kept.size() == 1) return {centre};

  for (double& sample : samples) sample = std::clamp(sample, kept.front(), kept.back());
  const double clamped_mean = mean(samples);
  double squares = 0;
  for (const double sample : samples) squares += (sample - clamped_mean) * (sample - clamped_mean);
  const std::size_t degrees = kept.size() - 1;
  const double margin = student_t(degrees) * std::sqrt(squares / static_cast<double>(kept.size() * degrees));
  return {centre, Interval{centre - margin, centre + margin}};
}

Estimate estimate_ratio(std::vector<double> ratios) {
  for (double& ratio : ratios) ratio = std::log(ratio);
  const auto [value, interval] = estimate(std::move(ratios));
  if (!interval) return {std::exp(value)};
  return {std::exp(value), Interval{std::exp(interval->low), std::exp(interval->high)}};
}

}  // namespace tally::cli::lab
