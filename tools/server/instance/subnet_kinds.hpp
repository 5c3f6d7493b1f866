// PocketIC's kinds of subnet, and where the main network has those of which there is one.
#pragma once

#include <span>

#include "tally/subnet.hpp"

namespace tally::server {

inline constexpr std::uint64_t kIdsPerSubnet = 1 << 20;

/// A range of canister ids: its first and its last.
using Ids = std::pair<std::uint64_t, std::uint64_t>;

struct KindOfSubnet {
  SubnetKind kind;
  /// What it is called in the request that creates an instance.
  const char* key;
  /// What it is called in the topology.
  const char* name;
  /// A named subnet's canister ids and its own id, as on the main network.
  std::vector<Ids> canister_ids = {};
  const char* subnet_id = nullptr;

  /// An instance has at most one subnet of a named kind.
  [[nodiscard]] bool is_named() const { return subnet_id != nullptr; }
};

/// In the order in which PocketIC makes an instance's subnets.
std::span<const KindOfSubnet> subnet_kinds();
const KindOfSubnet& about(SubnetKind kind);

/// The kind and the canister ids of the main network's subnet that holds this canister id, if any does. Each block of
/// ids that no named subnet has counts as one application subnet.
std::optional<KindOfSubnet> main_network_subnet(const Principal& canister);

bool holds(const Ids& ids, const Principal& canister);

}  // namespace tally::server
