// Where code and data happen to lie shifts a time by a few percent for as long as they stay there, so many turns of one
// compilation would give a tight interval around the wrong value. The sample is therefore a whole trial: fresh
// compilations and instances, made in a random order, that warm up and then take turns in a random order.
#include "tools/cli/lab/experiment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "tools/cli/lab/interval.hpp"

namespace tally::cli::lab {
namespace {

constexpr std::array<Mode, 8> kModes{{{"none", Engine::jit, Metering::none},
                                      {"control", Engine::jit, Metering::none},
                                      {"register", Engine::jit, Metering::in_register},
                                      {"memory", Engine::jit, Metering::in_memory},
                                      {"helper", Engine::jit, Metering::helper},
                                      {"interface", Engine::jit, Metering::interface},
                                      {"interpreter", Engine::interpreter},
                                      {"reference", Engine::reference}}};

/// Long enough for the clock, and short enough that the machine's speed rarely changes within a round.
constexpr double kTurnSeconds = 200e-6;
/// Compiling on first use and cold caches are a negligible part of a longer call.
constexpr double kLongestWarmUpSeconds = 0.25;
/// With more, the JIT's modes are not all kept live at once.
constexpr std::uint64_t kLargeMemoryBytes = 256 << 20;
/// An interval from fewer trials is too often tight by luck.
constexpr std::size_t kTrialsBeforeStopping = 15;
constexpr std::size_t kTrialsForInterval = 2;
/// An interval is tight once its upper end is within this factor of the estimate.
constexpr double kTightForJit = 1.01;
constexpr double kTightForInterpreters = 1.03;
/// A trial's least time stops growing with the whole time here, so that a longer time buys more trials.
constexpr double kLongestScaledSeconds = 20;

/// As parts of the whole time: the rehearsal's, and the least and the most that one trial spends on timed turns.
constexpr double kRehearsalShare = 0.05;
constexpr double kLeastTrialShare = 0.003;
constexpr double kMostTrialShare = 0.04;

/// Rows that take turns with each other. The slow engines have heats of their own, so that they cannot use up the time.
struct Heat {
  /// Positions among the rows. The first is that of `none`.
  std::vector<std::size_t> rows;
  std::size_t trials = 0;
  double seconds = 0;
};

bool is_tight(const Row& row) {
  if (row.ratios.size() < kTrialsBeforeStopping) return false;
  const Estimate ratio = estimate_ratio(row.ratios);
  return ratio.interval->high / ratio.value <= (row.mode.engine == Engine::jit ? kTightForJit : kTightForInterpreters);
}

class Experiment {
 public:
  Experiment(const Request& request, const Options& options, const Stopwatch& stopwatch)
      : seconds_(options.lab_seconds),
        stopwatch_(stopwatch),
        rehearsal_(rehearse(request, options, seconds_ * kRehearsalShare)) {
    for (const Mode& mode : kModes) {
      if (mode.engine != Engine::reference || options.with_reference) timings_.rows.push_back({mode});
    }
    timings_.instructions = rehearsal_.calls[0].instructions;
    if (rehearsal_.diverges) timings_.like_calls = rehearsal_.calls.size();
    calls_per_turn_ = static_cast<std::size_t>(std::ceil(kTurnSeconds / std::max(rehearsal_.seconds, 1e-7)));
    // The first turn from the installed state meets fresh memory, so most turns should be later ones.
    if (!rehearsal_.is_query) calls_per_turn_ = std::min(calls_per_turn_, (rehearsal_.calls.size() + 3) / 4);
    form_heats();
  }

  [[nodiscard]] const Timings& timings() const { return timings_; }

  /// Heats that lack an interval go first, and then the one that has had the least time for each of its rows. Gives
  /// false if no trial is left to run.
  bool run_next_trial() {
    const auto urgency = [](const Heat& heat) {
      return std::pair(std::min(heat.trials, kTrialsForInterval), heat.seconds / static_cast<double>(heat.rows.size()));
    };
    Heat* next = nullptr;
    for (Heat& heat : heats_) {
      if (wants_trial(heat) && (next == nullptr || urgency(heat) < urgency(*next))) next = &heat;
    }
    if (next == nullptr) return false;
    const Stopwatch stopwatch;
    run_trial(next->rows);
    ++next->trials;
    next->seconds += stopwatch.seconds();
    return true;
  }

 private:
  [[nodiscard]] double seconds_left() const { return seconds_ - stopwatch_.seconds(); }

  void form_heats() {
    // If a round of all the JIT's modes may not end in time, pairs still give some of the rows.
    const bool is_long = rehearsal_.seconds > kLongestWarmUpSeconds && 8 * rehearsal_.seconds > seconds_left();
    const bool in_pairs = is_long || rehearsal_.memory_bytes > kLargeMemoryBytes;
    for (std::size_t row = 1; row < timings_.rows.size(); ++row) {
      if (heats_.empty() || in_pairs || timings_.rows[row].mode.engine != Engine::jit) heats_.push_back({{0}});
      heats_.back().rows.push_back(row);
    }
    // The control tells nothing until there is another row to read it by.
    if (in_pairs) std::swap(heats_[0], heats_[1]);
  }

  [[nodiscard]] bool wants_trial(const Heat& heat) const {
    if (heat.trials < kTrialsForInterval) return true;
    if (heat.seconds / static_cast<double>(heat.trials) > seconds_left()) return false;
    return !std::ranges::all_of(heat.rows, [&](std::size_t row) { return is_tight(timings_.rows[row]); });
  }

  void run_trial(const std::vector<std::size_t>& rows) {
    const Stopwatch preparing;
    std::vector<std::size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::optional<Contestant>> contestants(rows.size());
    for (const std::size_t i : shuffled(order)) contestants[i].emplace(rehearsal_, timings_.rows[rows[i]].mode);
    if (rehearsal_.seconds < kLongestWarmUpSeconds) {
      for (const std::size_t i : shuffled(order)) contestants[i]->take_turn(calls_per_turn_);
    }

    // Measuring for as long as preparing took wastes at most half of the time, whichever of the two matters more.
    const double budget = std::clamp(preparing.seconds(), std::min(seconds_, kLongestScaledSeconds) * kLeastTrialShare,
                                     seconds_ * kMostTrialShare);
    std::vector<std::vector<double>> times(rows.size());
    const Stopwatch measuring;
    do {
      for (const std::size_t i : shuffled(order)) times[i].push_back(contestants[i]->take_turn(calls_per_turn_));
    } while (measuring.seconds() < budget);

    timings_.baseline_seconds.push_back(median(times[0]));
    for (std::size_t i = 0; i < rows.size(); ++i) timings_.rows[rows[i]].ratios.push_back(ratio_of(times[i], times[0]));
  }

  /// The median over the rounds, each of which compares turns that were taken at nearly the same moment.
  static double ratio_of(std::vector<double> times, const std::vector<double>& baseline) {
    for (std::size_t round = 0; round < times.size(); ++round) times[round] = std::log(times[round] / baseline[round]);
    return std::exp(median(std::move(times)));
  }

  const std::vector<std::size_t>& shuffled(std::vector<std::size_t>& order) {
    std::ranges::shuffle(order, random_);
    return order;
  }

  double seconds_;
  const Stopwatch& stopwatch_;
  Rehearsal rehearsal_;
  std::size_t calls_per_turn_ = 1;
  std::vector<Heat> heats_;
  Timings timings_;
  std::mt19937 random_{std::random_device{}()};
};

}  // namespace

void run_experiment(const Request& request, const Options& options, const Stopwatch& stopwatch,
                    const std::function<void(const Timings&)>& publish) {
  Experiment experiment(request, options, stopwatch);
  do {
    publish(experiment.timings());
  } while (experiment.run_next_trial());
}

}  // namespace tally::cli::lab
