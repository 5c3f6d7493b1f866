#include "tools/server/instance/topology.hpp"

#include <algorithm>

namespace tally::server {
namespace {

const IdRange& default_range(const std::vector<IdRange>& ranges) {
  using enum SubnetKind;
  for (const SubnetKind kind : {application, cloud_engine, verified_application, system}) {
    const auto found = std::ranges::find(ranges, kind, &IdRange::kind);
    if (found != ranges.end()) return *found;
  }
  return ranges.front();
}

}  // namespace

IdRange range_of_kind(const KindOfSubnet& kind) {
  return {.subnet = kind.is_named() ? Principal::from_text(kind.subnet_id) : Principal(),
          .kind = kind.kind,
          .more_ids = kind.canister_ids};
}

/// Blocks of ids are handed out downwards. A block that overlaps another range is passed over, with all of that range.
IdRange Topology::with_fresh_ids(IdRange range, const std::vector<IdRange>& others) {
  const auto overlaps = [&](const IdRange& other) { return other.first <= range.last && range.first <= other.last; };
  while (true) {
    range.first = next_fresh_id_;
    range.last = range.first + kIdsPerSubnet - 1;
    const auto taken = std::ranges::find_if(others, overlaps);
    const std::uint64_t lowest = taken != others.end() ? taken->first / kIdsPerSubnet * kIdsPerSubnet : range.first;
    if (lowest < kIdsPerSubnet) throw Error("no range of canister ids is left for another subnet");
    next_fresh_id_ = lowest - kIdsPerSubnet;
    if (taken == others.end()) return range;
  }
}

void Topology::adopt(const Subnet& subnet) {
  const std::vector<IdRange>& ranges = subnet.options().ranges;
  root_subnet_ = ranges.front().subnet;
  default_effective_id_ = canister_id(default_range(ranges).first);
}

void Topology::add(Subnet& subnet, const KindOfSubnet& kind) {
  IdRange range = with_fresh_ids(range_of_kind(kind), subnet.options().ranges);
  // An older client could not read a topology with that kind in it.
  if (range.kind == SubnetKind::test_threshold_keys && !release_.has_test_keys_subnet)
    range.kind = SubnetKind::application;
  subnet.add_range(std::move(range));
}

void Topology::add_missing(Subnet& subnet, std::initializer_list<SubnetKind> kinds) {
  for (const SubnetKind kind : kinds) {
    const auto is_there = [&](const IdRange& range) {
      return range.kind == kind || range.subnet.text() == about(kind).subnet_id;
    };
    if (std::ranges::none_of(subnet.options().ranges, is_there)) add(subnet, about(kind));
  }
}

SubnetSeed seed_of(const IdRange& range) {
  SubnetSeed seed{};
  std::ranges::copy(range.subnet.bytes(), seed.begin());
  return seed;
}

}  // namespace tally::server
