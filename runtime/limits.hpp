// Limits on messages and on what the management canister keeps. docs/limits.md says which are the replica's.
#pragma once

#include "vm/support/integers.hpp"

namespace tally::runtime::limits {

/// Calls of one canister that await their responses: to one callee, in all, and their size.
inline constexpr u64 kCallsPerCallee = 500;
inline constexpr u64 kCallsPerCanister = 50'000;
inline constexpr u64 kCallBytesPerCanister = u64{1} << 30;
/// Of one execution. Later prints are dropped, with a notice.
inline constexpr u64 kPrintedBytes = u64{16} << 20;

inline constexpr u32 kQueryDepth = 6;
inline constexpr u64 kQueryCallFee = 50'000'000;
inline constexpr u64 kCleanupPercent = 5;
inline constexpr u32 kHopsPerTick = 1'000;
inline constexpr u32 kTimerRoundsPerAdvance = 1'000;

inline constexpr u64 kCanisters = 100'000;
inline constexpr u64 kControllers = 10;
inline constexpr u64 kChunkBytes = u64{1} << 20;
inline constexpr u64 kChunks = 100;
inline constexpr u64 kSnapshots = 10;

inline constexpr u64 kHttpBytes = 2'000'000;
inline constexpr u64 kHttpUrlBytes = 8192;
inline constexpr u64 kHttpHeaders = 64;

}  // namespace tally::runtime::limits
