// What the Internet Computer charges in cycles. docs/cycles.md gives the sources.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "tally/host.hpp"
#include "vm/support/integers.hpp"

namespace tally::abi {

/// The prices of the current release, on a subnet of `kReferenceNodes`.
struct Prices {
  Cycles execution = 5'000'000;
  Cycles instruction32 = 1;
  Cycles instruction64 = 2;
  Cycles ingress = 1'200'000;
  Cycles ingress_byte = 2'000;
  Cycles call = 260'000;
  Cycles call_byte = 1'000;
  Cycles creation = 500'000'000'000;
  Cycles signature = 10'000'000'000;
  /// Rent for one second: for a percent of compute allocation, for a GiB of memory, and for a canister that has any.
  Cycles compute_percent = 10'000'000;
  Cycles gibibyte = 317'500;
  Cycles canister = 10'000;
};

inline constexpr u32 kReferenceNodes = 13;

/// How many of a subnet's nodes must agree: all but those that may be faulty, which are fewer than a third.
constexpr u32 quorum_of(u32 nodes) { return nodes - (nodes - 1) / 3; }
/// What an execution pays for in advance: the network's limits on instructions. A limit that the user has raised or
/// lowered does not change them.
inline constexpr u64 kPrepaidForUpdate = 40'000'000'000;
inline constexpr u64 kPrepaidForQuery = 5'000'000'000;
inline constexpr u64 kPrepaidForInstallation = 300'000'000'000;

/// The management canister's work, which is paid for as wasm32 instructions.
namespace work {
inline constexpr u64 kCompilationBase = 20'000'000;
inline constexpr u64 kCompiledInstruction = 6'000;
/// Takes the place of kCompiledInstruction for a module that the subnet has compiled before.
inline constexpr u64 kRecompiledInstruction = 60;
inline constexpr u64 kChunkUpload = 200'000'000;
inline constexpr u64 kSnapshot = 2'000'000'000;
inline constexpr u64 kSnapshotRead = 5'000'000;
inline constexpr u64 kResizedLogByte = 32;
}  // namespace work

/// What a pay-as-you-go outcall uses, on each node that makes it.
struct OutcallUsage {
  enum class Kind : u8 { replicated, not_replicated, flexible };

  u64 request_bytes = 0;
  u64 milliseconds = 0;
  u64 raw_response_bytes = 0;
  u64 transformed_response_bytes = 0;
  u64 transform_instructions = 0;
  Kind kind = Kind::replicated;
  /// For a flexible outcall: how many nodes make the request, and the fewest and most answers that it wants.
  u32 total_requests = 0;
  u32 min_responses = 0;
  u32 max_responses = 0;
};

inline constexpr std::array<std::string_view, 3> kKeyNames{"key_1", "test_key_1", "dfx_test_key"};

/// The fees of one subnet. Each is scaled to the subnet's size and rounded down, at the same step as in the replica.
struct Tariff {
  Prices prices{};
  u32 nodes = kReferenceNodes;
  bool is_free = false;
  /// For each of `kKeyNames`, the size of the subnet that holds the key; 0 if none does.
  std::array<u32, kKeyNames.size()> key_nodes{34, kReferenceNodes, kReferenceNodes};
  /// How many curves threshold ECDSA has: secp256k1, and in newer replicas secp256r1.
  u32 ecdsa_curves = 2;

  [[nodiscard]] Cycles scaled(Cycles fee) const {
    if (is_free) return 0;
    return nodes == kReferenceNodes ? fee : fee * nodes / kReferenceNodes;
  }

  /// The fee for so many instructions, without the execution's base fee.
  [[nodiscard]] Cycles instructions(u64 count, bool wasm64) const { return scaled(unscaled(count, wasm64)); }
  [[nodiscard]] Cycles prepayment(u64 count, bool wasm64) const {
    return scaled(prices.execution + unscaled(count, wasm64));
  }
  /// What remains of a prepayment after the refund of the unused instructions.
  [[nodiscard]] Cycles execution(u64 used, u64 prepaid, bool wasm64) const {
    if (used >= prepaid) return prepayment(used, wasm64);
    return prepayment(prepaid, wasm64) - instructions(prepaid - used, wasm64);
  }

  [[nodiscard]] Cycles ingress(u64 envelope_bytes) const {
    return scaled(prices.ingress) + scaled(prices.ingress_byte) * envelope_bytes;
  }
  [[nodiscard]] Cycles request(u64 bytes) const { return scaled(prices.call) + transmission(bytes); }
  [[nodiscard]] Cycles transmission(u64 bytes) const { return scaled(prices.call_byte * bytes); }
  /// All that `ic0.call_perform` takes: the request, the largest response and the longest callback.
  [[nodiscard]] Cycles call(u64 bytes, bool wasm64) const;
  [[nodiscard]] Cycles creation() const { return scaled(prices.creation); }
  /// The fee for one use of a threshold key. Empty if no subnet holds a key of that name.
  [[nodiscard]] std::optional<Cycles> signature(std::string_view key) const;

  /// The fee for an outcall that is paid in advance, and the most that one which is paid as it goes can come to.
  [[nodiscard]] Cycles outcall(u64 request_bytes, u64 max_response_bytes) const;
  [[nodiscard]] Cycles outcall(const OutcallUsage& usage) const;
  /// The part of a pay-as-you-go fee that does not depend on the responses.
  [[nodiscard]] Cycles outcall_base(const OutcallUsage& usage) const;
  /// What one node adds to that for its download and its transform. `usage` is that node's own.
  [[nodiscard]] Cycles outcall_node(const OutcallUsage& usage) const;
  /// What is added for delivering so many responses, of so many bytes in all.
  [[nodiscard]] Cycles outcall_delivery(const OutcallUsage& usage, u32 responses, Cycles bytes) const;

  [[nodiscard]] Cycles storage(u64 bytes, u64 seconds) const { return scaled(prices.gibibyte * seconds * bytes >> 30); }
  [[nodiscard]] Cycles existence(u64 seconds) const { return scaled(prices.canister * seconds); }
  [[nodiscard]] Cycles compute(u64 percent, u64 seconds) const {
    return scaled(prices.compute_percent * percent * seconds);
  }

 private:
  [[nodiscard]] Cycles unscaled(u64 count, bool wasm64) const {
    return count * (wasm64 ? prices.instruction64 : prices.instruction32);
  }
};

inline constexpr Tariff kApplicationTariff{};

/// The size that a user's call is priced by: that of the unsigned CBOR envelope which PocketIC wraps it in.
u64 envelope_bytes(const Principal& canister, std::string_view method, u64 argument_bytes, const Principal& sender);

}  // namespace tally::abi
