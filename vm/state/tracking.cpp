#include "vm/state/tracking.hpp"

#include <algorithm>

namespace tally::vm {
namespace {

// Times in nanoseconds, as measured in a virtual machine on a Zen 3. Only their proportions matter.

/// What the barriers add to the average instruction of a real program.
constexpr double kLoadBarriers = 0.005;
constexpr double kStoreBarriers = 0.005;
constexpr double kSlowStore = 50;
constexpr double kDetour = 100;
constexpr double kLoggingByte = 0.11;
/// A fault, with opening its page and protecting that again for a later execution.
constexpr double kFault = 8'000;
constexpr double kLoggingPage = kLoggingByte * kPageBytes;
constexpr double kProtectingPage = 900;
constexpr double kMove = 20'000;
constexpr double kCompilingByte = 12;
/// What barriers must be seen to save before an execution returns to them.
constexpr double kReturn = 200'000;
/// A move rewrites every frame's return address, and so does the move back.
constexpr double kMovingStackByte = 2;

/// An execution that has done this many times what its entry point usually does gets no forecast from earlier ones.
constexpr double kUnlike = 2;
/// How many calls of an entry point are expected to share the cost of compiling.
constexpr double kExpectedCalls = 50;
/// How far the estimates may be out: barriers can cost a program nearly nothing, and seldom more than twice the
/// average.
constexpr double kMostUnderestimate = 2;
constexpr double kMostOverestimate = 10;
/// The first execution of a trial also pays for the change of tracking.
constexpr u32 kTrialExecutions = 3;
/// Executions between two trials, since a canister's work changes as its state grows.
constexpr u32 kTrialLifetime = 200;
/// The share of the newest execution in the running means.
constexpr double kNewest = 0.3;

double real(u64 count) { return static_cast<double>(count); }

double most_saved(const TrackingPolicy::Estimate& estimate) {
  return std::max(kMostUnderestimate * estimate.with_barriers - estimate.with_protection, 0.0);
}

/// A page that barriers have seen written will fault and be copied all the same, if it is written again.
double cost_of_moving(const TrackingPolicy::Period& period, const Memory& memory) {
  return kMove + kMovingStackByte * real(period.stack_bytes) +
         (kFault + kLoggingPage) / 2 * real(memory.partly_logged_pages());
}

}  // namespace

/// Prices the period under both trackings. Under protection the barriers' slow paths cannot be seen, so it takes their
/// cost for each written page from times when they could.
void TrackingPolicy::add(u32 entry, Tracking current, const Period& period, Estimate& execution) const {
  double slow_paths = 0;
  if (current == Tracking::barriers) {
    slow_paths = kSlowStore * real(period.slow_stores) + kDetour * real(period.detours) +
                 kLoggingByte * real(period.bytes_logged);
    execution.slow_path_time += slow_paths;
    execution.slow_path_pages += real(period.first_written);
  } else {
    const auto found = history_.find(entry);
    const Estimate& seen = found != history_.end() ? found->second.usual : execution;
    slow_paths = seen.slow_path_time / std::max(seen.slow_path_pages, 1.0) * real(period.first_written);
  }
  const double per_instruction = kStoreBarriers + (tracked_.loads ? kLoadBarriers : 0);
  const double with_barriers = per_instruction * real(period.instructions) + slow_paths;
  const double faults = real(period.first_written + (tracked_.loads ? period.first_loaded : 0));
  const double with_protection = kFault * faults + kLoggingPage * real(period.first_overwritten);

  execution.instructions += real(period.instructions);
  execution.timed_instructions += period.nanoseconds != 0 ? real(period.instructions) : 0;
  execution.nanoseconds += real(period.nanoseconds);
  execution.pages += faults;
  execution.with_barriers += with_barriers;
  execution.with_protection += with_protection;
  const double saved =
      current == Tracking::barriers ? with_barriers - with_protection : with_protection - with_barriers;
  execution.saving = std::max(execution.saving + saved, 0.0);
}

/// Null if earlier executions say nothing of how this one will go on.
const TrackingPolicy::History* TrackingPolicy::forecast(u32 entry, const Estimate& execution) const {
  const auto found = history_.find(entry);
  if (found == history_.end()) return nullptr;
  const Estimate& usual = found->second.usual;
  const bool is_like = execution.instructions < kUnlike * usual.instructions &&
                       execution.with_protection < kUnlike * usual.with_protection + kMove;
  return is_like ? &found->second : nullptr;
}

bool TrackingPolicy::prefers_protection(const History& history) {
  const auto& [barriers, protection] = history.trials;
  if (history.usual.with_protection > kMostUnderestimate * history.usual.with_barriers) return false;
  if (history.usual.with_barriers > kMostOverestimate * history.usual.with_protection) return true;
  if (barriers.executions < kTrialExecutions) return false;
  return protection.executions < kTrialExecutions || protection.nanoseconds < barriers.nanoseconds;
}

/// Compiling, and protecting the idle pages. These serve later executions too.
double TrackingPolicy::cost_of_setting_up(const Period& period, const Memory& memory, const Estimate* usual) const {
  // The price of a fault includes protecting what the last execution opened.
  const double pages = std::max(real(memory.pages_to_protect(tracked_)) - (usual != nullptr ? usual->pages : 0), 0.0);
  // An entry point that is called again is likely to be called often, so only a first call has to pay for all the code.
  const double compiling = kCompilingByte * real(period.compiled_bytes) / (usual != nullptr ? kExpectedCalls : 1);
  return kProtectingPage * pages + (has_used_protection_ ? 0 : compiling);
}

/// This execution's gain must cover the move itself. What earlier ones would have saved may help with setting up.
Tracking TrackingPolicy::choose(u32 entry, Tracking current, const Period& period, const Memory& memory,
                                Estimate& execution) {
  add(entry, current, period, execution);
  const History* history = forecast(entry, execution);
  const Estimate* usual = history != nullptr ? &history->usual : nullptr;
  if (current == Tracking::protection) {
    if (usual != nullptr || execution.saving < kReturn) return current;
    execution.saving = 0;
    return Tracking::barriers;
  }
  if (usual != nullptr && (execution.instructions > usual->instructions / 2 || !prefers_protection(*history)))
    return current;
  // Without a forecast, protection is expected to save as much again as it would have so far.
  const double gain = usual != nullptr ? most_saved(*usual) - most_saved(execution) : execution.saving;
  if (gain < cost_of_moving(period, memory)) return current;
  if (gain + earlier_saving_ < cost_of_setting_up(period, memory, usual)) return current;
  execution.saving = 0;
  earlier_saving_ = 0;
  has_used_protection_ = true;
  return Tracking::protection;
}

void TrackingPolicy::finish(u32 entry, Tracking last, const Period& last_period, Estimate execution) {
  add(entry, last, last_period, execution);
  if (last == Tracking::barriers) earlier_saving_ += most_saved(execution);
  History& history = history_.try_emplace(entry, History{execution}).first->second;
  if (forecast(entry, execution) != nullptr && execution.timed_instructions != 0) {
    Trial& trial = history.trials[static_cast<u8>(last)];
    const double nanoseconds = execution.nanoseconds / execution.timed_instructions;
    if (trial.executions == 0 || (trial.executions < kTrialExecutions && nanoseconds < trial.nanoseconds))
      trial.nanoseconds = nanoseconds;
    if (++trial.executions == kTrialLifetime) history.trials = {};
  }
  Estimate& usual = history.usual;
  for (const auto field :
       {&Estimate::instructions, &Estimate::pages, &Estimate::with_barriers, &Estimate::with_protection}) {
    usual.*field += kNewest * (execution.*field - usual.*field);
  }
  // These two are only ever divided. An execution that stayed with barriers has seen more, and so counts for more.
  usual.slow_path_time += execution.slow_path_time;
  usual.slow_path_pages += execution.slow_path_pages;
}

}  // namespace tally::vm
