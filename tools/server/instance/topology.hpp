// The subnets that come and go in an instance, and their ranges of canister ids.
#pragma once

#include "runtime/release/release.hpp"
#include "tools/server/instance/subnet_kinds.hpp"

namespace tally::server {

/// A Subnet's options list the ranges, each of which is one of the instance's subnets.
class Topology {
 public:
  explicit Topology(const runtime::Release& release) : release_(release), next_fresh_id_(release.first_fresh_id) {}

  /// Gives the range the next fresh ids that none of `others` has. Throws Error.
  IdRange with_fresh_ids(IdRange range, const std::vector<IdRange>& others);
  /// Takes the root subnet and the default effective id from the Subnet's ranges.
  void adopt(const Subnet& subnet);

  [[nodiscard]] const Principal& root_subnet() const { return root_subnet_; }
  /// Its subnet gets the canisters that are not asked to be anywhere else.
  [[nodiscard]] const Principal& default_effective_id() const { return default_effective_id_; }

  /// Takes what `main_network_subnet` gives.
  void add(Subnet& subnet, const KindOfSubnet& kind);
  /// Adds a subnet for each of these named kinds, unless it is there.
  void add_missing(Subnet& subnet, std::initializer_list<SubnetKind> kinds);

 private:
  const runtime::Release& release_;
  std::uint64_t next_fresh_id_;
  Principal root_subnet_;
  Principal default_effective_id_;
};

/// It lacks `first` and `last`.
IdRange range_of_kind(const KindOfSubnet& kind);

using SubnetSeed = std::array<std::uint8_t, 32>;
SubnetSeed seed_of(const IdRange& range);

}  // namespace tally::server
