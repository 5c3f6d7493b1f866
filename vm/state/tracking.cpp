#include "vm/state/tracking.hpp"

#include <algorithm>

namespace tally::vm {
namespace {

// Times in nanoseconds, as measured in a virtual machine on a Zen 3. Only their proportions matter.

/// What the barriers add to the average instruction of a real program.
constexpr double kLoadBarriers = 0.010;
constexpr double kStoreBarriers = 0.006;
constexpr double kSlowStore = 50;
constexpr double kDetour = 100;
constexpr double kLoggingByte = 0.11;
/// A fault, with opening its page and protecting that again for a later execution.
constexpr double kFault = 10'000;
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
/// The share of the newest execution in the running means.
constexpr double kNewest = 0.3;

double real(u64 count) { return static_cast<double>(count); }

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
    const Estimate& seen = found != history_.end() ? found->second : execution;
    slow_paths = seen.slow_path_time / std::max(seen.slow_path_pages, 1.0) * real(period.first_written);
  }
  const double per_instruction = kStoreBarriers + (tracked_.loads ? kLoadBarriers : 0);
  const double with_barriers = per_instruction * real(period.instructions) + slow_paths;
  const double faults = real(period.first_written + (tracked_.loads ? period.first_loaded : 0));
  const double with_protection = kFault * faults + kLoggingPage * real(period.first_overwritten);

  execution.instructions += real(period.instructions);
  execution.pages += faults;
  execution.with_barriers += with_barriers;
  execution.with_protection += with_protection;
  const double saved =
      current == Tracking::barriers ? with_barriers - with_protection : with_protection - with_barriers;
  execution.saving = std::max(execution.saving + saved, 0.0);
}

/// Null if earlier executions say nothing of how this one will go on.
const TrackingPolicy::Estimate* TrackingPolicy::forecast(u32 entry, const Estimate& execution) const {
  const auto found = history_.find(entry);
  if (found == history_.end()) return nullptr;
  const Estimate& usual = found->second;
  const bool is_like = execution.instructions < kUnlike * usual.instructions &&
                       execution.with_protection < kUnlike * usual.with_protection + kMove;
  return is_like ? &usual : nullptr;
}

/// A move to protection has two prices. Its own price is paid at every move, so this execution's gain must cover it.
/// The lasting price, of compiling and of protecting idle pages, serves later executions too, so what earlier ones
/// would have saved may help to pay it.
Tracking TrackingPolicy::choose(u32 entry, Tracking current, const Period& period, const Memory& memory,
                                Estimate& execution) {
  add(entry, current, period, execution);
  const Estimate* usual = forecast(entry, execution);
  // A page that barriers have seen written will fault and be copied all the same, if it is written again.
  const double refaults = (kFault + kLoggingPage) / 2 * real(memory.partly_logged_pages());
  if (current == Tracking::protection) {
    // Under barriers, a protected page still has to be opened, and the way back has its price.
    if (usual != nullptr || execution.saving < kReturn) return current;
    execution.saving = 0;
    return Tracking::barriers;
  }

  double gain = execution.saving;
  double pages_to_protect = real(memory.pages_to_protect(tracked_));
  if (usual != nullptr) {
    gain = (usual->with_barriers - execution.with_barriers) - (usual->with_protection - execution.with_protection);
    // The price of a fault includes protecting what the last execution opened.
    pages_to_protect = std::max(pages_to_protect - usual->pages, 0.0);
    if (execution.instructions > usual->instructions / 2) return current;
  }
  // An entry point that is called again is likely to be called often, so only a first call has to pay for all the code.
  const double share = usual != nullptr ? 1 / kExpectedCalls : 1;
  const double compiling = has_used_protection_ ? 0 : share * kCompilingByte * real(period.compiled_bytes);
  const double lasting_price = kProtectingPage * pages_to_protect + compiling;
  const double own_price = kMove + kMovingStackByte * real(period.stack_bytes) + refaults;
  if (gain < own_price || gain + earlier_saving_ < lasting_price) return current;
  execution.saving = 0;
  earlier_saving_ = 0;
  has_used_protection_ = true;
  return Tracking::protection;
}

void TrackingPolicy::finish(u32 entry, Tracking last, const Period& last_period, Estimate execution) {
  add(entry, last, last_period, execution);
  if (last == Tracking::barriers) earlier_saving_ += std::max(execution.with_barriers - execution.with_protection, 0.0);
  Estimate& usual = history_.try_emplace(entry, execution).first->second;
  for (const auto field :
       {&Estimate::instructions, &Estimate::pages, &Estimate::with_barriers, &Estimate::with_protection}) {
    usual.*field += kNewest * (execution.*field - usual.*field);
  }
  // These two are only ever divided. An execution that stayed with barriers has seen more, and so counts for more.
  usual.slow_path_time += execution.slow_path_time;
  usual.slow_path_pages += execution.slow_path_pages;
}

}  // namespace tally::vm
