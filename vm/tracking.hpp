// The ways in which running code lets its memory know of accesses, and the choice among them.
#pragma once

#include <array>

#include "vm/memory.hpp"

namespace tally::vm {

/// A barrier costs a little at every access, and protection costs microseconds at a page's first use. So an execution
/// starts with barriers, and moves when its first uses have become rare. No count or result depends on the choice.
enum class Tracking : u8 {
  barriers,
  /// Barriers before stores, and protection against loads.
  store_barriers,
  protection,
};
inline constexpr u32 kTrackingCount = 3;

/// Decides as one does between renting and buying: it adds up what each other way would have saved, and moves once that
/// would have paid for the move. One serves all the executions of an instance.
class TrackingPolicy {
 public:
  /// What an execution has done since the last choice.
  struct Period {
    /// Without page charges.
    u64 instructions = 0;
    /// Pages whose first access was a load, or was a store; and pages that were first written.
    u64 first_loaded = 0;
    u64 first_stored = 0;
    u64 first_written = 0;
    /// Barriers that had to call the memory for a store, and those that had to do more than that.
    u64 slow_stores = 0;
    u64 detours = 0;
  };

  /// What the memory must watch for under a tracking. `needed` is what it has to hear of in any case.
  static constexpr Memory::Watch watch_of(Tracking tracking, Memory::Watch needed) {
    return {.loads = needed.loads && tracking != Tracking::barriers,
            .stores = needed.stores && tracking == Tracking::protection};
  }

  void start_execution() { execution_savings_ = {}; }
  Tracking choose(Tracking current, const Period& period, const Memory& memory, Memory::Watch needed);

 private:
  /// In nanoseconds, by tracking, since the last move: in this execution, and in all.
  std::array<double, kTrackingCount> execution_savings_{};
  std::array<double, kTrackingCount> savings_{};
  /// Whether the instance has ever run that way, and so has paid for compiling the code that it needs.
  std::array<bool, kTrackingCount> was_used_{true};
};

}  // namespace tally::vm
