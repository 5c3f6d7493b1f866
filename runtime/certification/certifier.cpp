#include "runtime/certification/certifier.hpp"

#include <algorithm>

namespace tally::runtime {
namespace {

std::string_view type_of(SubnetKind kind) {
  switch (kind) {
    case SubnetKind::verified_application: return "verified_application";
    case SubnetKind::cloud_engine: return "cloud_engine";
    case SubnetKind::system:
    case SubnetKind::nns:
    case SubnetKind::ii:
    case SubnetKind::bitcoin: return "system";
    case SubnetKind::application:
    case SubnetKind::sns:
    case SubnetKind::fiduciary:
    case SubnetKind::test_threshold_keys: break;
  }
  return "application";
}

}  // namespace

Certifier::Certifier(std::span<const IdRange> subnets) {
  assert(!subnets.empty());
  const auto nns = std::ranges::find(subnets, SubnetKind::nns, &IdRange::kind);
  root_ = nns != subnets.end() ? &*nns : &subnets.front();
}

SubnetKey Certifier::key_of(const IdRange& subnet) const {
  return is_root(subnet) ? SubnetKey::root() : SubnetKey::of(subnet.subnet);
}

void Certifier::describe(const IdRange& subnet, const Principal& id, LabelledTree& state) const {
  state.set({"subnet", id, "public_key"}, key_of(subnet).public_key());
  state.set({"subnet", id, "type"}, bytes_of(type_of(subnet.kind)));
}

void Certifier::describe_ranges(const IdRange& subnet, const Principal& id, RangesAt ranges, LabelledTree& state) {
  std::vector ids = subnet.more_ids;
  ids.emplace_back(subnet.first, subnet.last);
  std::ranges::sort(ids);
  Cbor::Items intervals;
  for (const auto& [first, last] : ids)
    intervals.push_back(Cbor::array({Cbor::bytes(canister_id(first).bytes()), Cbor::bytes(canister_id(last).bytes())}));
  const Bytes encoded = Cbor::array(std::move(intervals)).encode();

  if (ranges == RangesAt::subnet) {
    state.set({"subnet", id, "canister_ranges"}, encoded);
  } else {
    state.set({"canister_ranges", id, canister_id(ids.front().first)}, encoded);
  }
}

Bytes Certifier::certify(const IdRange& subnet, LabelledTree state, std::vector<Path> paths, std::uint64_t time,
                         RangesAt ranges) const {
  state.set({"time"}, leb128(time));
  paths.push_back({"time"});
  const HashTree tree = HashTree::witness(state, paths);
  Cbor::Members members;
  members.emplace_back("tree", tree.to_cbor());
  members.emplace_back("signature", Cbor::bytes(key_of(subnet).sign(signed_message(tree))));
  if (!is_root(subnet)) members.emplace_back("delegation", delegation(subnet, time, ranges));
  return Cbor::map(std::move(members)).encode();
}

/// It is dated at the start of the minute, so that it need not be signed again for every certificate.
Cbor Certifier::delegation(const IdRange& subnet, std::uint64_t time, RangesAt ranges) const {
  constexpr std::uint64_t kMinute = 60'000'000'000;
  LabelledTree state;
  describe(subnet, subnet.subnet, state);
  describe_ranges(subnet, subnet.subnet, ranges, state);
  const Bytes certificate = certify(*root_, std::move(state), {Path()}, time - time % kMinute, ranges);
  return Cbor::map({{"subnet_id", Cbor::bytes(subnet.subnet.bytes())}, {"certificate", Cbor::bytes(certificate)}});
}

Bytes Certifier::data_certificate(const IdRange& subnet, const Principal& canister, ByteView certified_data,
                                  std::uint64_t time) const {
  LabelledTree state;
  state.set({"canister", canister, "certified_data"}, certified_data);
  return certify(subnet, std::move(state), {Path()}, time, RangesAt::subnet);
}

Bytes signed_message(const HashTree& state) { return joined({domain_separator("ic-state-root"), state.root_hash()}); }

}  // namespace tally::runtime
