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

struct Nature {
  u32 nodes;
  bool is_system;
};

Nature nature_of(SubnetKind kind) {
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

/// Starts from the current release, and takes back each change that came after this version of PocketIC.
Release release_of(std::optional<u32> pocket_ic_version) {
  const u32 version = pocket_ic_version.value_or(~u32{0});
  Release release;
  if (version < 16) {
    release.has_status_error = false;
    release.ecdsa_curves = 1;
  }
  if (version < 15) {
    release.prices.gibibyte = 127'000;
    release.prices.canister = 0;
    release.has_log_store = false;
  }
  if (version < 14) {
    release.compilation_base = 0;
    release.has_test_keys_subnet = false;
  }
  return release;
}

bool holds_key(const Home& home, std::string_view key) {
  const SubnetKind kind = home.range.kind;
  if (key != abi::kKeyNames[0] && home.release.has_test_keys_subnet) return kind == SubnetKind::test_threshold_keys;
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

bool Home::gives_out(const Principal& canister) const {
  return canister >= canister_id(range.first) && canister <= canister_id(range.last);
}

bool Home::hosts(const Principal& canister) const {
  const auto holds = [&](const std::pair<u64, u64>& ids) {
    return canister >= canister_id(ids.first) && canister <= canister_id(ids.second);
  };
  return gives_out(canister) || std::ranges::any_of(range.more_ids, holds);
}

bool Home::is_admin(const Principal& who) const { return std::ranges::count(range.admins, who) != 0; }

Topology::Topology(SubnetOptions& options) : options_(options) {
  for (IdRange& range : options.ranges) {
    fill_in_subnet_id(range);
    append(range);
  }
  place_keys();
}

const Home* Topology::find(const Principal& subnet) const {
  const auto found = std::ranges::find(homes_, subnet, &Home::id);
  return found != homes_.end() ? found->get() : nullptr;
}

const Home* Topology::route(const Principal& canister) const {
  const auto found = std::ranges::find_if(homes_, [&](const auto& home) { return home->hosts(canister); });
  return found != homes_.end() ? found->get() : nullptr;
}

const Home& Topology::add(IdRange range) {
  fill_in_subnet_id(range);
  for (const auto& home : homes_) {
    if (home->id() == range.subnet || overlap(home->range, range))
      throw Error(fmt::format("the subnet {} has that id, or some of those canister ids", home->id().text()));
  }
  append(range);
  options_.ranges.push_back(std::move(range));
  place_keys();
  return *homes_.back();
}

const Home& Topology::removable(const Principal& subnet) const {
  const Home* home = find(subnet);
  if (home == nullptr) throw Error(fmt::format("there is no subnet {}", subnet.text()));
  if (homes_.size() == 1) throw Error("the last subnet cannot be removed");
  return *home;
}

void Topology::remove(const Home& home) {
  const auto place = std::ranges::find(homes_, &home, &std::unique_ptr<Home>::get);
  assert(place != homes_.end());
  options_.ranges.erase(options_.ranges.begin() + (place - homes_.begin()));
  homes_.erase(place);
  place_keys();
}

void Topology::append(const IdRange& range) {
  const Nature nature = nature_of(range.kind);
  Home home{range, release_of(options_.pocket_ic_version), nature.is_system};
  home.tariff = {.prices = home.release.prices,
                 .nodes = nature.nodes,
                 .is_free = nature.is_system || range.is_free,
                 .ecdsa_curves = home.release.ecdsa_curves};
  home.limits = range.limits.value_or(nature.is_system ? kSystemLimits : options_.limits);
  homes_.push_back(std::make_unique<Home>(std::move(home)));
}

/// In PocketIC a key exists only if a subnet holds it. Otherwise all do, as on the network.
void Topology::place_keys() {
  if (!options_.pocket_ic_version) return;
  for (std::size_t key = 0; key < abi::kKeyNames.size(); ++key) {
    u32 nodes = 0;
    for (const auto& home : homes_) {
      if (holds_key(*home, abi::kKeyNames[key])) nodes = std::max(nodes, home->tariff.nodes);
    }
    for (const auto& home : homes_) home->tariff.key_nodes[key] = nodes;
  }
}

}  // namespace runtime
}  // namespace tally
