// The subnets that a client asks for, those that come and go later, and their ranges of canister ids.
#pragma once

#include <chrono>

#include "tools/server/instance/pocket_ic_version.hpp"
#include "tools/server/instance/subnet_kinds.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

struct RequestedSubnet {
  /// It lacks `first` and `last`, which it gets when the subnet is made.
  IdRange range;
  /// Its `FromPath`; empty for a new subnet.
  std::string state_path;
};

/// Once the Subnet is made, its options list the ranges, each of which is one of PocketIC's subnets.
class Topology {
 public:
  /// Reads the request that creates an instance. Throws Error for what is invalid, or what tally does not offer.
  Topology(const Json& request, PocketIcVersion version);

  [[nodiscard]] const std::vector<RequestedSubnet>& requested() const { return requested_; }
  [[nodiscard]] std::uint64_t initial_time() const { return initial_.time; }
  /// Set if the instance is live from its start.
  [[nodiscard]] const std::optional<std::chrono::milliseconds>& live_delay() const { return live_delay_; }
  /// The options of the Subnet, without any range.
  [[nodiscard]] SubnetOptions options(const CodeOptions& code) const;
  /// All the requested subnets, new. Throws Error if there is none.
  Subnet make_subnet(const CodeOptions& code);
  /// Adds the requested subnets that have no saved state to a Subnet that was loaded.
  void add_new_subnets(Subnet& subnet);
  /// Takes the root subnet and the default effective id from the Subnet's ranges.
  void adopt(const Subnet& subnet);

  /// Its subnet gets the canisters that are not asked to be anywhere else.
  [[nodiscard]] const Principal& default_effective_id() const { return default_effective_id_; }
  [[nodiscard]] Json describe(const Subnet& subnet) const;

  /// Takes what `main_network_subnet` gives.
  void add(Subnet& subnet, const KindOfSubnet& kind);
  /// Adds those that are missing of the subnets that hold the system canisters and the threshold keys.
  void add_subnets_of_a_network(Subnet& subnet);
  /// Throws Error if PocketIC would keep it.
  void remove(Subnet& subnet, const Principal& id) const;

 private:
  void read_subnets(const Json& request);
  void read_icp_config(const Json& config);
  /// Gives the range the next fresh ids that none of `others` has.
  IdRange with_fresh_ids(IdRange range, const std::vector<IdRange>& others);

  SubnetOptions initial_;
  std::optional<std::chrono::milliseconds> live_delay_;
  std::vector<RequestedSubnet> requested_;
  std::uint64_t next_fresh_id_;
  Principal root_subnet_;
  Principal default_effective_id_;
};

/// The time between rounds that a request for live mode asks for.
std::chrono::milliseconds artificial_delay(const Json& config);
/// `setting` is the one that asked for them.
[[noreturn]] void refuse_system_canisters(std::string_view setting);

using SubnetSeed = std::array<std::uint8_t, 32>;
SubnetSeed seed_of(const IdRange& range);

/// Null if there is none.
const IdRange* range_of_subnet(const Subnet& subnet, const Principal& id);
const IdRange* range_of_canister(const Subnet& subnet, const Principal& canister);
/// Throws Error if there is none.
const IdRange& existing_range(const Subnet& subnet, const Principal& id);

}  // namespace tally::server
