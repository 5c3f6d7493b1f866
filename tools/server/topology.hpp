// The subnets that a client asks for, those that come and go later, and their ranges of canister ids.
#pragma once

#include "tools/server/subnet_kinds.hpp"
#include "tools/server/wire.hpp"

namespace tally::server {

/// Once the Subnet is made, its options list the ranges, each of which is one of PocketIC's subnets.
class Topology {
 public:
  /// Reads the request that creates an instance. Throws Error for what is invalid, or what tally does not offer.
  explicit Topology(const Json& request, std::uint32_t version = kDefaultVersion);

  [[nodiscard]] SubnetOptions options(const CodeOptions& code) const;
  /// Its subnet gets the canisters that are not asked to be anywhere else.
  [[nodiscard]] const Principal& default_effective_id() const { return default_effective_id_; }
  [[nodiscard]] Json describe(const Subnet& subnet) const;

  /// Takes what `main_network_subnet` gives.
  void add(Subnet& subnet, const KindOfSubnet& kind);
  /// Throws Error if PocketIC would keep it.
  void remove(Subnet& subnet, const Principal& id) const;

 private:
  void read_subnets(const Json& request);
  void read_icp_config(const Json& config);
  /// A subnet of that kind, with the next fresh range for the ids that it gives out.
  IdRange new_range(const KindOfSubnet& kind);

  SubnetOptions initial_;
  std::uint64_t next_fresh_id_;
  Principal default_effective_id_;
};

/// Null if there is none.
const IdRange* range_of_subnet(const Subnet& subnet, const Principal& id);
const IdRange* range_of_canister(const Subnet& subnet, const Principal& canister);
/// Throws Error if there is none.
const IdRange& existing_range(const Subnet& subnet, const Principal& id);

}  // namespace tally::server
