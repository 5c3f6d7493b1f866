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

/// A longer reject reaches a canister with its middle cut out.
inline constexpr u64 kRejectBytes = 8192;
/// The responses that are kept for published requests.
inline constexpr u64 kKeptResponses = 10'000;
inline constexpr u64 kKeptResponseBytes = u64{256} << 20;
/// A subnet forgets which modules it has compiled once they are so many.
inline constexpr u64 kCompiledModules = 1'000;

inline constexpr u64 kStopSeconds = 300;
inline constexpr u64 kSecondsBetweenRents = 10;

inline constexpr u64 kCanisters = 250'000;
inline constexpr u64 kControllers = 10;
inline constexpr u64 kChunkBytes = u64{1} << 20;
inline constexpr u64 kChunks = 100;
inline constexpr u64 kSnapshots = 10;
inline constexpr u64 kSnapshotSliceBytes = 2'000'000;
inline constexpr u64 kRecentChanges = 20;
inline constexpr u64 kFetchedLogBytes = 2'000'000;
inline constexpr u64 kDerivationPathElements = 255;

/// What all canisters of a subnet may allocate. Past `kUnreservedBytes`, an allocation reserves cycles for its rent:
/// for `kLongestReservationSeconds` when the subnet is full.
inline constexpr u64 kSubnetComputePercent = 149;
inline constexpr u64 kSubnetBytes = u64{2} << 40;
inline constexpr u64 kUnreservedBytes = u64{750} << 30;
inline constexpr u64 kLongestReservationSeconds = 300'000'000;

inline constexpr u64 kHttpBytes = 2'000'000;
inline constexpr u64 kHttpUrlBytes = 8192;
inline constexpr u64 kHttpHeaders = 64;
/// Of one name or value, and of all of them.
inline constexpr u64 kHttpHeaderBytes = 8192;
inline constexpr u64 kAllHttpHeaderBytes = 49'152;
inline constexpr u64 kPendingOutcalls = 3'000;
inline constexpr u64 kOutcallSeconds = 60;

}  // namespace tally::runtime::limits
