#include "runtime/release/release.hpp"

#include <algorithm>
#include <array>

#include "abi/prices.hpp"

namespace tally::runtime {

const Release& release_of(PocketIcVersion version) {
  using enum Costs;
  constexpr auto kGiB = static_cast<u64>(abi::Prices{}.gibibyte);
  constexpr auto kCanister = static_cast<u64>(abi::Prices{}.canister);
  constexpr u64 kBase = abi::work::kCompilationBase;
  constexpr u64 kAllIds = 0xffff'ffff'ffe0'0000;
  constexpr u64 kLowerHalf = 0x7fff'ffff'ffe0'0000;
  constexpr u64 kAny = ~u64{0};
  // clang-format off
  static constexpr std::array<Release, 5> kNewestFirst{{
      // since  costs    fees  rents               compiling  log    curves  status  keys   ids         reject  as you go
      {{16, 1}, ic_2026, 16,   kGiB,    kCanister, kBase,     true,  2,      true,   true,  kLowerHalf, 1024,   true},
      {{16, 0}, ic_2026, 16,   kGiB,    kCanister, kBase,     true,  2,      true,   true,  kLowerHalf, 1024,   false},
      {{15, 0}, ic_2025, 13,   127'000, 0,         0,         false, 1,      false,  true,  kLowerHalf, kAny,   false},
      {{14, 0}, ic_2025, 13,   127'000, 0,         0,         false, 1,      false,  true,  kAllIds,    kAny,   false},
      {{0, 0},  ic_2025, 13,   127'000, 0,         0,         false, 1,      false,  false, kAllIds,    kAny,   false}}};
  // clang-format on
  return *std::ranges::find_if(kNewestFirst, [&](const Release& release) { return release.since <= version; });
}

}  // namespace tally::runtime
