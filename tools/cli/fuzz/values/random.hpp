// Random choices that are the same on every machine, which the standard library's distributions are not.
#pragma once

#include <cassert>
#include <cstdint>
#include <iterator>

namespace tally::cli {

/// SplitMix64. It needs no warming up, so each run of a fuzzer can have a generator of its own.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() {
    state_ += 0x9e37'79b9'7f4a'7c15;
    return mix(state_);
  }
  std::uint64_t below(std::uint64_t end) {
    assert(end != 0);
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(next()) * end >> 64);
  }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  template <typename Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t state_;
};

}  // namespace tally::cli
