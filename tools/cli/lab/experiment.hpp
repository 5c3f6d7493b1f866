// Trials, repeated until their intervals are tight or the time is up.
#pragma once

#include <functional>

#include "tools/cli/lab/contestant.hpp"
#include "tools/cli/lab/stopwatch.hpp"

namespace tally::cli::lab {

struct Row {
  Mode mode;
  /// From each trial, its time over that of `none`.
  std::vector<double> ratios{};
};

struct Timings {
  /// The first is `none`, whose ratios are all 1.
  std::vector<Row> rows;
  /// From each trial, the seconds that a call took under `none`.
  std::vector<double> baseline_seconds{};
  /// The count of the first call.
  std::uint64_t instructions = 0;
  /// If later calls are unlike the first, how many are made before the canister goes back to its installed state.
  std::optional<std::size_t> like_calls{};
};

/// Tells `publish` all that it has found, after the rehearsal and after each trial. It begins no trial that is unlikely
/// to end within the options' time on `stopwatch`, except the two that a row needs for an interval.
void run_experiment(const Request& request, const Options& options, const Stopwatch& stopwatch,
                    const std::function<void(const Timings&)>& publish);

}  // namespace tally::cli::lab
