#include "runtime/state/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "runtime/code/program.hpp"

namespace tally {

Principal canister_id(std::uint64_t number) {
  std::array<u8, 10> bytes{0, 0, 0, 0, 0, 0, 0, 0, 1, 1};
  for (std::size_t i = 0; i < sizeof number; ++i) bytes[i] = static_cast<u8>(number >> (56 - 8 * i));
  return Principal::from_bytes(bytes);
}

namespace runtime {
namespace {

constexpr InstructionLimits kSystemLimits{
    .update = 50'000'000'000, .query = 50'000'000'000, .install = 1'000'000'000'000};

struct KindTraits {
  u32 nodes;
  bool is_system;
};

KindTraits traits_of(SubnetKind kind) {
  switch (kind) {
    case SubnetKind::nns: return {40, true};
    case SubnetKind::ii: return {34, true};
    case SubnetKind::sns:
    case SubnetKind::fiduciary: return {34, false};
    case SubnetKind::system:
    case SubnetKind::bitcoin: return {13, true};
    case SubnetKind::application:
    case SubnetKind::verified_application:
    case SubnetKind::cloud_engine:
    case SubnetKind::test_threshold_keys: break;
  }
  return {13, false};
}

bool holds_key(const HostSubnet& host_subnet, std::string_view key) {
  const SubnetKind kind = host_subnet.range.kind;
  if (key != abi::kKeyNames[0] && host_subnet.release.has_test_keys_subnet)
    return kind == SubnetKind::test_threshold_keys;
  return kind == SubnetKind::ii || kind == SubnetKind::fiduciary;
}

/// Gives a subnet that has no id one that follows from its first canister id.
void fill_in_subnet_id(IdRange& range) {
  if (!range.subnet.bytes().empty()) return;
  // A real subnet's id is a hash of its key, with this last byte.
  constexpr u8 kSelfAuthenticating = 2;
  Hash hash = sha256(bytes_of(fmt::format("subnet {}", range.first)));
  hash[Principal::kMaxBytes - 1] = kSelfAuthenticating;
  range.subnet = Principal::from_bytes(ByteView(hash).first(Principal::kMaxBytes));
}

std::vector<std::pair<u64, u64>> all_ids(const IdRange& range) {
  std::vector<std::pair<u64, u64>> ids = range.more_ids;
  ids.emplace_back(range.first, range.last);
  return ids;
}

bool overlap(const IdRange& one, const IdRange& other) {
  for (const auto& [first, last] : all_ids(one)) {
    for (const auto& [other_first, other_last] : all_ids(other)) {
      if (first <= other_last && other_first <= last) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<u64> canister_number(const Principal& id) {
  u64 number = 0;
  for (const u8 byte : id.bytes().first(std::min(id.bytes().size(), sizeof number))) number = number << 8 | byte;
  return id == canister_id(number) ? std::optional(number) : std::nullopt;
}

bool HostSubnet::gives_out(const Principal& canister) const {
  return canister >= canister_id(range.first) && canister <= canister_id(range.last);
}

bool HostSubnet::hosts(const Principal& canister) const {
  const auto holds = [&](const std::pair<u64, u64>& ids) {
    return canister >= canister_id(ids.first) && canister <= canister_id(ids.second);
  };
  return gives_out(canister) || std::ranges::any_of(range.more_ids, holds);
}

bool HostSubnet::is_admin(const Principal& who) const { return std::ranges::count(range.admins, who) != 0; }

Topology::Topology(SubnetOptions& options) : options_(options) {
  for (IdRange& range : options.ranges) {
    fill_in_subnet_id(range);
    append(range);
  }
  place_keys();
}

const HostSubnet* Topology::find(const Principal& subnet) const {
  const auto found = std::ranges::find(host_subnets_, subnet, &HostSubnet::id);
  return found != host_subnets_.end() ? found->get() : nullptr;
}

const HostSubnet* Topology::route(const Principal& canister) const {
  const auto found =
      std::ranges::find_if(host_subnets_, [&](const auto& host_subnet) { return host_subnet->hosts(canister); });
  return found != host_subnets_.end() ? found->get() : nullptr;
}

const HostSubnet& Topology::add(IdRange range) {
  fill_in_subnet_id(range);
  for (const auto& host_subnet : host_subnets_) {
    if (host_subnet->id() == range.subnet || overlap(host_subnet->range, range))
      throw Error(fmt::format("the subnet {} has that id, or some of those canister ids", host_subnet->id().text()));
  }
  append(range);
  options_.ranges.push_back(std::move(range));
  place_keys();
  return *host_subnets_.back();
}

const HostSubnet& Topology::removable(const Principal& subnet) const {
  const HostSubnet* host_subnet = find(subnet);
  if (host_subnet == nullptr) throw Error(fmt::format("there is no subnet {}", subnet.text()));
  if (host_subnets_.size() == 1) throw Error("the last subnet cannot be removed");
  return *host_subnet;
}

void Topology::remove(const HostSubnet& host_subnet) {
  const auto place = std::ranges::find(host_subnets_, &host_subnet, &std::unique_ptr<HostSubnet>::get);
  assert(place != host_subnets_.end());
  options_.ranges.erase(options_.ranges.begin() + (place - host_subnets_.begin()));
  host_subnets_.erase(place);
  place_keys();
}

void Topology::append(const IdRange& range) {
  const KindTraits traits = traits_of(range.kind);
  const u32 version = options_.replica_version.value_or(options_.pocket_ic_version.value_or(PocketIcVersion{}.major));
  const Release& release = release_of({version, 0});
  HostSubnet host_subnet{range, release, traits.is_system, !options_.pocket_ic_version};
  host_subnet.tariff = {.prices = {.gibibyte = release.gibibyte_rent, .canister = release.canister_rent},
                        .nodes = traits.nodes,
                        .is_free = traits.is_system || range.is_free,
                        .ecdsa_curves = release.ecdsa_curves};
  host_subnet.limits = range.limits.value_or(traits.is_system ? kSystemLimits : options_.limits);
  host_subnets_.push_back(std::make_unique<HostSubnet>(std::move(host_subnet)));
}

/// In PocketIC a key exists only if a subnet holds it. Otherwise all do, as on the network.
void Topology::place_keys() {
  if (!options_.pocket_ic_version) return;
  for (std::size_t key = 0; key < abi::kKeyNames.size(); ++key) {
    u32 nodes = 0;
    for (const auto& host_subnet : host_subnets_) {
      if (holds_key(*host_subnet, abi::kKeyNames[key])) nodes = std::max(nodes, host_subnet->tariff.nodes);
    }
    for (const auto& host_subnet : host_subnets_) host_subnet->tariff.key_nodes[key] = nodes;
  }
}

}  // namespace runtime
}  // namespace tally
