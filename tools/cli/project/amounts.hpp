// Amounts with units, such as "2.5gib", "4t" and "15days 2min", as dfx and icp write them.
#pragma once

#include "tools/cli/project/document.hpp"

namespace tally::cli {

/// The two tools differ only in durations: `M` is a month to dfx, and a minute to icp.
enum class Measure : std::uint8_t { number, bytes, cycles, dfx_seconds, icp_seconds };

/// A fraction of the smallest unit is dropped. Throws Error with the place.
__uint128_t read_amount(const Element& entry, Measure measure);

}  // namespace tally::cli
