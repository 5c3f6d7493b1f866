// Lengths of time, as scripts and flags write them.
#pragma once

#include <cstdint>
#include <string_view>

namespace tally::cli {

inline constexpr std::uint64_t kNanosecondsPerSecond = 1'000'000'000;

/// Such as "5s" or "1h30m", in nanoseconds. Throws Error.
std::uint64_t parse_duration(std::string_view text);

}  // namespace tally::cli
