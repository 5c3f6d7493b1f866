// What operations cost in cycles on an application subnet of 13 nodes.
#pragma once

#include "tally/host.hpp"
#include "vm/support/integers.hpp"

namespace tally::abi::prices {

inline constexpr Cycles kCreateCanister = 500'000'000'000;
inline constexpr Cycles kTestKeySignature = 10'000'000'000;
inline constexpr Cycles kProductionKeySignature = 26'153'846'153;

/// Includes what is set aside for the largest response and the longest callback.
constexpr Cycles call(u64 method_bytes, u64 payload_bytes) {
  constexpr Cycles kPerCall = 260'000;
  constexpr Cycles kPerByte = 1'000;
  constexpr Cycles kLargestResponse = Cycles{2} << 20;
  constexpr Cycles kLongestCallback = 5'000'000 + 40'000'000'000;
  return kPerCall + kPerByte * (Cycles{method_bytes} + payload_bytes + kLargestResponse) + kLongestCallback;
}

constexpr Cycles http_request(u64 request_bytes, u64 max_response_bytes) {
  constexpr Cycles kNodes = 13;
  return (3'000'000 + 60'000 * kNodes + 400 * Cycles{request_bytes} + 800 * Cycles{max_response_bytes}) * kNodes;
}

}  // namespace tally::abi::prices
