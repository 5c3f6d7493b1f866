#include "tools/server/instance/subnet_kinds.hpp"

#include <algorithm>
#include <cassert>

namespace tally::server {
namespace {

constexpr std::uint64_t kMainNetworkBlocks = 0x2f;

constexpr Ids block(std::uint64_t number) { return {number * kIdsPerSubnet, (number + 1) * kIdsPerSubnet - 1}; }

}  // namespace

std::span<const KindOfSubnet> subnet_kinds() {
  using enum SubnetKind;
  // clang-format off
  // Internet Identity's canister kept its id, 7, when it left the NNS subnet.
  static const std::vector<KindOfSubnet> kinds{
      {nns, "nns", "NNS", {{0, 6}, {8, block(0).second}},
       "tdb26-jop6k-aogll-7ltgs-eruif-6kk7m-qpktf-gdiqx-mxtrf-vb5e6-eqe"},
      {sns, "sns", "SNS", {block(0x20)},
       "x33ed-h457x-bsgyx-oqxqf-6pzwv-wkhzr-rm2j3-npodi-purzm-n66cg-gae"},
      {ii, "ii", "II", {{7, 7}, block(0x21)},
       "uzr34-akd3s-xrdag-3ql62-ocgoh-ld2ao-tamcv-54e7j-krwgb-2gm4z-oqe"},
      {fiduciary, "fiduciary", "Fiduciary", {block(0x23)},
       "pzp6e-ekpqk-3c5x7-2h6so-njoeq-mt45d-h3h6c-q3mxf-vpeq5-fk5o7-yae"},
      {bitcoin, "bitcoin", "Bitcoin", {block(0x1a)},
       "w4rem-dv5e3-widiz-wbpea-kbttk-mnzfm-tzrc7-svcj3-kbxyb-zamch-hqe"},
      {test_threshold_keys, "test_threshold_keys", "TestThresholdKeys", {block(0x1d)},
       "fuqsr-in2lc-zbcjj-ydmcw-pzq7h-4xm2z-pto4i-dcyee-5z4rz-x63ji-nae"},
      {system, "system", "System"},
      {application, "application", "Application"},
      {cloud_engine, "cloud_engine", "CloudEngine"},
      {verified_application, "verified_application", "VerifiedApplication"}};
  // clang-format on
  return kinds;
}

const KindOfSubnet& about(SubnetKind kind) {
  const std::span<const KindOfSubnet> kinds = subnet_kinds();
  const auto found = std::ranges::find(kinds, kind, &KindOfSubnet::kind);
  assert(found != kinds.end() && "each kind has a row");
  return *found;
}

bool holds(const Ids& ids, const Principal& canister) {
  return canister_id(ids.first) <= canister && canister <= canister_id(ids.second);
}

std::optional<KindOfSubnet> main_network_subnet(const Principal& canister) {
  for (const KindOfSubnet& kind : subnet_kinds()) {
    if (std::ranges::any_of(kind.canister_ids, [&](const Ids& ids) { return holds(ids, canister); })) return kind;
  }
  for (std::uint64_t number = 0; number < kMainNetworkBlocks; ++number) {
    if (!holds(block(number), canister)) continue;
    KindOfSubnet unnamed = about(SubnetKind::application);
    unnamed.canister_ids = {block(number)};
    return unnamed;
  }
  return std::nullopt;
}

}  // namespace tally::server
