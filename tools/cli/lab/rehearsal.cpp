#include "tools/cli/lab/rehearsal.hpp"

#include <fmt/core.h>

#include <utility>

#include "tally/canister_snapshot.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/lab/interval.hpp"
#include "tools/cli/lab/stopwatch.hpp"
#include "tools/cli/session/session.hpp"
#include "vm/support/text.hpp"

namespace tally::cli::lab {
namespace {

constexpr std::size_t kMostCalls = 8192;
/// These two bound the host's memory. Every contestant will grow as the rehearsed canister did.
constexpr std::size_t kMostCounters = 1 << 25;
constexpr std::uint64_t kMostGrowthBytes = 64 << 20;
/// A later call stands for the first if their counts differ by no more than one part in this many.
constexpr std::uint64_t kLikeness = 10;

/// Whether barriers would cost the execution more than a fault for each of its pages.
bool is_long(const MessageRecord& record) {
  constexpr std::uint64_t kLeastWork = 4'000'000;
  const std::uint64_t work = record.instructions - record.page_instructions;
  return work >= kLeastWork && work >= 3 * record.page_instructions;
}

class Rehearser {
 public:
  Rehearser(const Request& request, const Options& options)
      : request_(request),
        rehearsal_{request.artifact.module, subnet_options(options), {{}, options.target, request.arg, options.caller}},
        subnet_(rehearsal_.subnet_options) {
    subnet_.hooks().on_trap = [this](const MessageRecord& record) { note_trap(record); };
    // A later call may be endless though the first was not.
    subnet_.hooks().on_slice = [this](const Progress& progress) {
      if (!rehearsal_.calls.empty() && progress.instructions > most_instructions()) was_stopped_ = true;
      return !was_stopped_;
    };
  }

  Rehearsal run(double seconds) && {
    install();
    const runtime::CounterFilter filter([this](std::uint64_t counter) { return note_counter(counter); });
    const Stopwatch stopwatch;
    call_first();
    // Another call is begun only if it is likely to end in time.
    while (wants_more() && stopwatch.seconds() + times_.back() < seconds) call_again();
    rehearsal_.seconds = median(times_);
    return std::move(rehearsal_);
  }

 private:
  void install() {
    const Module& module = rehearsal_.module;
    const Principal id = request_.create_canister(subnet_);
    if (!request_.place.snapshot.empty()) {
      load_canister_snapshot(subnet_, id, request_.place.snapshot);
    } else if (const Response response = subnet_.install(id, module, {.arg = request_.init}); response.reject) {
      refuse("the installation failed: " + response.reject->message);
    }
    rehearsal_.call.canister = id;
    rehearsal_.is_query = module.find_method(rehearsal_.call.method)->kind != Entry::update;
    subnet_.run_due_timers();
    rehearsal_.installed = subnet_.snapshot();
    subnet_.restore(rehearsal_.installed, runtime::recompile(module, Engine::jit, Metering::in_register));
  }

  void call_first() {
    std::uint64_t on_long_executions = 0;
    subnet_.hooks().on_message = [&](const MessageRecord& record) {
      if (is_long(record)) on_long_executions += record.instructions;
    };
    const Response response = call();
    subnet_.hooks().on_message = nullptr;
    if (on_long_executions > response.instructions / 2) rehearsal_.tracking = runtime::PageTracking::protection;
    if (counters_read_ > kMostCounters) {
      throw Error(fmt::format("the message reads ic0.performance_counter more than {} times, too often to replay",
                              with_separators(kMostCounters)));
    }
    if (was_stopped_)
      refuse("only the instruction limit ends this message, and the mode 'none' has no counter for that");
    if (response.reject) refuse("the message was rejected, so it is not timed: " + response.reject->message);
    keep(response);
    rehearsal_.memory_bytes = memory_bytes();
    // The first call of a short message is mostly page faults, and would make a poor guess at the later ones.
    constexpr int kRepeatsOfQuery = 4;
    constexpr double kShortSeconds = 0.01;
    for (int i = 0; rehearsal_.is_query && i < kRepeatsOfQuery && times_.back() < kShortSeconds; ++i) call();
  }

  [[nodiscard]] bool wants_more() const {
    return !rehearsal_.is_query && !rehearsal_.diverges && rehearsal_.calls.size() < kMostCalls &&
           counters_read_ <= kMostCounters && memory_bytes() < rehearsal_.memory_bytes + kMostGrowthBytes;
  }

  void call_again() {
    const Response response = call();
    if (counters_read_ > kMostCounters) return;
    rehearsal_.diverges = was_stopped_ || response.reject || response.instructions > most_instructions() ||
                          response.instructions < least_instructions();
    if (rehearsal_.diverges) {
      times_.pop_back();
    } else {
      keep(response);
    }
  }

  Response call() {
    const Stopwatch stopwatch;
    Response response = subnet_.call(rehearsal_.call);
    times_.push_back(stopwatch.seconds());
    return response;
  }

  void keep(const Response& response) {
    rehearsal_.calls.push_back({response.instructions, reply_hash(response), std::exchange(counters_, {})});
  }

  std::uint64_t note_counter(std::uint64_t counter) {
    ++counters_read_;
    if (counters_read_ <= kMostCounters) counters_.push_back(counter);
    return counter;
  }

  void note_trap(const MessageRecord& record) {
    if (record.trap->error == ErrorCode::canister_instruction_limit_exceeded) was_stopped_ = true;
    if (!first_trap_.empty()) return;
    first_trap_ = explain_trap(record, [this](const Principal&) { return request_.place.name; });
    first_trap_.pop_back();
  }

  [[noreturn]] void refuse(const std::string& why) const {
    throw Failure(first_trap_.empty() ? why : why + "\n" + first_trap_);
  }

  [[nodiscard]] std::uint64_t slack() const { return rehearsal_.calls[0].instructions / kLikeness; }
  [[nodiscard]] std::uint64_t least_instructions() const { return rehearsal_.calls[0].instructions - slack(); }
  [[nodiscard]] std::uint64_t most_instructions() const { return rehearsal_.calls[0].instructions + slack(); }

  [[nodiscard]] std::uint64_t memory_bytes() const {
    // A canister can delete itself.
    const std::optional<CanisterInfo> canister = subnet_.find_canister(rehearsal_.call.canister);
    return canister ? canister->heap_bytes + canister->stable_bytes : 0;
  }

  const Request& request_;
  Rehearsal rehearsal_;
  Subnet subnet_;
  std::vector<double> times_;
  /// What the running call has read from `ic0.performance_counter`.
  std::vector<std::uint64_t> counters_;
  /// How often all calls together have read it.
  std::size_t counters_read_ = 0;
  /// Whether an execution was ended by its counter, which code without one would run past.
  bool was_stopped_ = false;
  std::string first_trap_;
};

}  // namespace

Rehearsal rehearse(const Request& request, const Options& options, double seconds) {
  return Rehearser(request, options).run(seconds);
}

}  // namespace tally::cli::lab
