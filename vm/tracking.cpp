#include "vm/tracking.hpp"

#include <algorithm>

namespace tally::vm {
namespace {

// Times in nanoseconds, as measured in a virtual machine on a Zen 3. Only their proportions matter.

/// What the barriers add to the average instruction of a real program.
constexpr double kLoadBarriers = 0.012;
constexpr double kStoreBarriers = 0.008;
constexpr double kSlowStore = 50;
constexpr double kDetour = 100;
/// Opening a page from a barrier's slow path, and from a fault.
constexpr double kOpening = 2'700;
constexpr double kFault = 8'000;
/// Copying a whole page to the undo log, where barriers would have copied only a part.
constexpr double kCopy = 4'000;
constexpr double kProtectingPage = 900;
constexpr double kMove = 20'000;
constexpr double kCompiling = 200'000;

double cost_of(Memory::Watch watch, const TrackingPolicy::Period& period, Memory::Watch needed) {
  const auto instructions = static_cast<double>(period.instructions);
  double cost = 0;
  if (watch.loads) {
    cost += kFault * static_cast<double>(period.first_loaded);
  } else if (needed.loads) {
    cost += kLoadBarriers * instructions;
  }
  if (watch.stores) return cost + (kFault + kCopy) * static_cast<double>(period.first_written);
  if (watch.loads) cost += kOpening * static_cast<double>(period.first_stored);
  cost += kSlowStore * static_cast<double>(period.slow_stores) + kDetour * static_cast<double>(period.detours);
  return cost + kStoreBarriers * instructions;
}

}  // namespace

Tracking TrackingPolicy::choose(Tracking current, const Period& period, const Memory& memory, Memory::Watch needed) {
  const Memory::Watch current_watch = watch_of(current, needed);
  const double current_cost = cost_of(current_watch, period, needed);
  Tracking best = current;
  double best_saving = 0;
  for (u32 index = 0; index < kTrackingCount; ++index) {
    const auto other = static_cast<Tracking>(index);
    const Memory::Watch watch = watch_of(other, needed);
    // Where loads need no tracking, the first two ways are one.
    if (other == current || (other == Tracking::store_barriers && !needed.loads)) continue;
    const double saving = current_cost - cost_of(watch, period, needed);
    execution_savings_[index] = std::max(execution_savings_[index] + saving, 0.0);
    savings_[index] = std::max(savings_[index] + saving, 0.0);

    // Pages that this execution has written will fault once more, if it writes them again. That is this execution's to
    // pay for. Protected pages and compiled code also serve later executions, so earlier ones may help to pay for them.
    double own_price = kMove;
    if (watch.stores) own_price += (kFault + kCopy) / 4 * static_cast<double>(memory.partly_logged_pages());
    double shared_price = was_used_[index] ? 0 : kCompiling;
    if (other > current) shared_price += kProtectingPage * static_cast<double>(memory.pages_to_protect(watch));
    const bool has_paid = execution_savings_[index] >= own_price && savings_[index] >= shared_price;
    if (has_paid && saving > best_saving) {
      best = other;
      best_saving = saving;
    }
  }
  if (best == current) return current;
  execution_savings_ = {};
  savings_ = {};
  was_used_[static_cast<u8>(best)] = true;
  return best;
}

}  // namespace tally::vm
