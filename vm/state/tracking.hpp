// The ways in which running code lets its memory know of accesses, and the choice between them.
#pragma once

#include <array>
#include <unordered_map>

#include "vm/state/memory.hpp"

namespace tally::vm {

/// A barrier costs a little at every access, and protection costs microseconds at a page's first use. So an execution
/// starts with barriers, and moves if it does much work for each page. No count or result depends on the choice.
enum class Tracking : u8 { barriers, protection };
inline constexpr u32 kTrackingCount = 2;

/// Estimates what each tracking would cost. An execution that is the first of its kind decides as one does between
/// renting and buying: it adds up what the other way would have saved, and moves once that would have paid for the
/// move.
///
/// One that resembles the earlier ones of its entry point takes the way that is cheaper for them. An estimate cannot
/// know what barriers cost this program or faults this machine, so where it is in doubt, both ways are tried and timed.
///
/// One policy serves all the executions of an instance.
class TrackingPolicy {
 public:
  /// What an execution has done since the last choice.
  struct Period {
    /// Without page charges.
    u64 instructions = 0;
    /// By the clock. An execution's first period has 0, so that a short one never reads the clock.
    u64 nanoseconds = 0;
    /// Pages whose first access was a load; pages that were first written; and those of them that were not all zero.
    u64 first_loaded = 0;
    u64 first_written = 0;
    u64 first_overwritten = 0;
    /// Store barriers that had to call the memory, and shared barriers that had to leave for code that shares none.
    u64 slow_stores = 0;
    u64 detours = 0;
    u64 bytes_logged = 0;
    /// All the machine code there is at the period's end. A first move compiles most of it again.
    u64 compiled_bytes = 0;
    /// In use at the period's end.
    u64 stack_bytes = 0;
  };

  /// The sums over one execution, or a running mean of them. Times are in nanoseconds.
  struct Estimate {
    double instructions = 0;
    double pages = 0;
    double with_barriers = 0;
    double with_protection = 0;
    /// What the barriers' slow paths have cost, and for how many written pages. Under protection that cannot be seen.
    double slow_path_time = 0;
    double slow_path_pages = 0;
    /// What the tracking that is not in use would have saved since the last move.
    double saving = 0;
    /// Of the periods that were timed.
    double timed_instructions = 0;
    double nanoseconds = 0;
  };

  /// `tracked` is what the memory has to hear of.
  explicit TrackingPolicy(Memory::Watch tracked) : tracked_(tracked) {}

  /// Adds the period to the execution's estimate, and gives the tracking for the next one.
  Tracking choose(u32 entry, Tracking current, const Period& period, const Memory& memory, Estimate& execution);
  /// Learns from an execution that has had at least one choice.
  void finish(u32 entry, Tracking last, const Period& last_period, Estimate execution);

 private:
  /// The least time for an instruction in some executions under one tracking. Noise only ever adds time.
  struct Trial {
    u32 executions = 0;
    double nanoseconds = 0;
  };
  struct History {
    Estimate usual;
    std::array<Trial, kTrackingCount> trials{};
  };

  void add(u32 entry, Tracking current, const Period& period, Estimate& execution) const;
  [[nodiscard]] const History* forecast(u32 entry, const Estimate& execution) const;
  static bool prefers_protection(const History& history);
  [[nodiscard]] double cost_of_setting_up(const Period& period, const Memory& memory, const Estimate* usual) const;

  Memory::Watch tracked_;
  /// By the function that executions start in.
  std::unordered_map<u32, History> history_;
  /// What protection would have saved earlier executions, which can pay for what it costs only once.
  double earlier_saving_ = 0;
  bool has_used_protection_ = false;
};

}  // namespace tally::vm
