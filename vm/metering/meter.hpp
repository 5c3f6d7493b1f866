// The instruction counter of one execution.
#pragma once

#include <algorithm>

#include "vm/support/integers.hpp"

namespace tally::vm {

/// Running code keeps `left` in a register, and stores it here at each suspension point: a host call, the end of a
/// slice, a trap, the end. Whoever owns the meter (a call-context record, say) can then do arithmetic on it.
struct Meter {
  /// No limit or single charge is taken to be larger, so that the arithmetic cannot wrap.
  static constexpr u64 kUnlimited = u64{1} << 61;

  /// Instructions left in this slice. Below zero, the next test ends the slice or, past the limit, traps.
  i64 left = 0;
  /// Instructions that the limit allows after this slice.
  i64 reserve = 0;
  u64 limit = 0;

  static constexpr Meter with_limit(u64 limit, u64 first_slice = kUnlimited) {
    limit = std::min(limit, kUnlimited);
    Meter meter{.left = static_cast<i64>(limit), .limit = limit};
    meter.start_slice(first_slice);
    return meter;
  }

  constexpr void start_slice(u64 instructions) {
    const i64 remaining = left + reserve;
    left = std::min(remaining, static_cast<i64>(std::min(instructions, kUnlimited)));
    reserve = remaining - left;
  }

  /// Using the limit exactly is allowed.
  [[nodiscard]] constexpr bool exhausted() const { return left + reserve < 0; }

  /// Everything charged so far, cut to the limit: counter 0.
  [[nodiscard]] constexpr u64 used() const { return exhausted() ? limit : limit - (left + reserve); }

  /// Debits, then tests. False means Trap::out_of_instructions.
  [[nodiscard]] constexpr bool charge(u64 instructions) {
    left -= static_cast<i64>(std::min(instructions, kUnlimited + 1));
    return !exhausted();
  }
};

}  // namespace tally::vm
