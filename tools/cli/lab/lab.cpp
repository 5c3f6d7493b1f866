// tally lab. Code without a counter cannot be paused, so the experiment has a thread of its own. This one watches the
// clock and Ctrl-C, and can report what has been found and end the process in the middle of any message.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <mutex>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/lab/table.hpp"
#include "vm/support/platform.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using lab::Timings;

/// How far the time may be overrun while a row has no interval yet.
constexpr double kGraceSeconds = 2;

std::atomic<bool> is_interrupted = false;

void catch_interrupt() {
  struct sigaction action {};
  action.sa_handler = [](int) { is_interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

/// What the experiment's thread has published last. It has no rows until the rehearsal is over.
class Noticeboard {
 public:
  void post(const Timings& timings) {
    const std::lock_guard lock(mutex_);
    timings_ = timings;
  }
  Timings read() {
    const std::lock_guard lock(mutex_);
    return timings_;
  }

 private:
  std::mutex mutex_;
  Timings timings_;
};

bool has_all_intervals(const Timings& timings) {
  return !timings.rows.empty() &&
         std::ranges::all_of(timings.rows, [](const lab::Row& row) { return row.ratios.size() > 1; });
}

void draw_progress(const Timings& timings, double seconds, double most_seconds) {
  constexpr std::size_t kWidth = 30;
  const auto filled = static_cast<std::size_t>(kWidth * std::min(seconds / most_seconds, 1.0));
  const std::string stage =
      timings.rows.empty() ? "rehearsing" : fmt::format("trial {}", timings.baseline_seconds.size() + 1);
  fmt::print(stderr, "{}[{:<{}}] {:.0f} of {:g} s, {}", kEraseLine, std::string(filled, '#'), kWidth, seconds,
             most_seconds, stage);
}

/// Gives whether the experiment has ended by itself.
bool watch(const std::future<void>& experiment, Noticeboard& board, const lab::Stopwatch& stopwatch, double seconds) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  bool has_ended = false;
  while (!has_ended && !is_interrupted) {
    const Timings timings = board.read();
    if (stopwatch.seconds() > seconds + (has_all_intervals(timings) ? 0 : kGraceSeconds)) break;
    if (is_terminal) draw_progress(timings, stopwatch.seconds(), seconds);
    has_ended = experiment.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
  }
  if (is_terminal) fmt::print(stderr, "{}", kEraseLine);
  return has_ended;
}

int report(const Timings& timings, const Options& options, std::string_view title) {
  const bool has_trial = !timings.baseline_seconds.empty();
  if (has_trial && options.json) print_json(json_of(timings, options.costs));
  if (has_trial && !options.json) fmt::print("{}", table_of(timings, title, options.costs));
  // The caller may end the process at once, so main() may get no chance to check the output.
  try {
    expect_output_written();
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return kBadInput;
  }
  if (has_trial && timings.like_calls) {
    fmt::print(stderr,
               "note: call {} is unlike the first, so the canister goes back to its installed state before it\n",
               *timings.like_calls + 1);
  }
  if (is_interrupted) {
    fmt::print(stderr, "interrupted\n");
    return kInterrupted;
  }
  if (!has_trial) {
    fmt::print(stderr, "error: the time was up before {} had ended; raise --time, or choose a shorter message\n",
               timings.rows.empty() ? "the installation and one call" : "one trial");
    return kBadInput;
  }
  if (!has_all_intervals(timings)) fmt::print(stderr, "note: an interval takes two trials; raise --time for more\n");
  return kSuccess;
}

}  // namespace

int lab_command(const Options& options) try {
  if (!kHasJit) throw vm::platform::missing_jit("compare the metering modes");
  if (usable_engine(Engine::jit) != Engine::jit)
    throw Error("the metering modes are the JIT's, which needs AVX2 and BMI2");
  const lab::Stopwatch stopwatch;
  const Request request(options);
  const std::string title = request.place.name + "." + options.target;
  Noticeboard board;
  catch_interrupt();
  std::future<void> experiment = std::async(std::launch::async, [&] {
    const AttachedThread attached;
    lab::run_experiment(request, options, stopwatch, [&](const Timings& timings) { board.post(timings); });
  });
  // Returning would wait for the experiment's thread.
  if (!watch(experiment, board, stopwatch, options.lab_seconds)) std::_Exit(report(board.read(), options, title));
  experiment.get();
  return report(board.read(), options, title);
} catch (const lab::Failure& failure) {
  fmt::print(stderr, "error: {}\n", printable(failure.what(), "\n"));
  return kFailure;
}

}  // namespace tally::cli
