// The Internet Computer's limits on modules, messages and stable memory, and the few that tally adds.
#pragma once

#include "vm/support/integers.hpp"

namespace tally::abi::limits {

inline constexpr u64 kCodeSectionBytes = u64{12} << 20;
inline constexpr u64 kFunctions = 50'000;
inline constexpr u64 kFunctionInstructions = 1'000'000;
inline constexpr u64 kFunctionComplexity = 1'000'000;
inline constexpr u64 kFunctionNameBytes = u64{1} << 20;
inline constexpr u64 kGlobals = 1'000;
inline constexpr u64 kMetadataSections = 16;
inline constexpr u64 kMetadataBytes = u64{1} << 20;
inline constexpr u64 kTableEntries = 1'000'000;

struct Methods {
  u64 count;
  /// Of all of a module's methods together, and so also of the one that a call names.
  u64 name_bytes;
};
inline constexpr Methods kMethods{1'000, 20'000};
/// What PocketIC allows on a subnet that is configured for benchmarking.
inline constexpr Methods kLiftedMethods{100'000, 5'000'000};

/// Newer replicas are reported to refuse more than these. That is unconfirmed, so tally only warns.
inline constexpr u64 kReportedLocals = 10'000;
inline constexpr u64 kReportedCustomSections = 1'024;

/// Of a call from a user or from another subnet, and of a replicated reply.
inline constexpr u64 kPayloadBytes = u64{2} << 20;
inline constexpr u64 kSystemSubnetIngressBytes = u64{7} << 19;
inline constexpr u64 kQueryReplyBytes = u64{3} << 20;
inline constexpr u64 kLocalCallBytes = u64{10} << 20;
inline constexpr u32 kCallTimeoutSeconds = 300;
inline constexpr u64 kCertifiedDataBytes = 32;
inline constexpr u64 kEnvironmentVariables = 32;
/// Of a variable's name, and of its value.
inline constexpr u64 kEnvironmentTextBytes = 128;
/// Of a name that a canister looks up.
inline constexpr u64 kEnvironmentLookUpBytes = 100;

/// The default and least size of a log that is kept at all, and the largest.
inline constexpr u64 kLogBytes = 4096;
inline constexpr u64 kLargestLogBytes = u64{2} << 20;
/// Longer prints and trap messages are cut.
inline constexpr u64 kPrintBytes = u64{32} << 10;
inline constexpr u64 kTrapMessageBytes = u64{32} << 10;

inline constexpr u64 kStableBytes = u64{500} << 30;
/// Stable memory that one execution may read or write.
inline constexpr u64 kStableAccessBytes = u64{2} << 30;
inline constexpr u64 kStableAccessBytesInQuery = u64{1} << 30;
inline constexpr u64 kStableAccessBytesInUpgrade = u64{8} << 30;

}  // namespace tally::abi::limits
