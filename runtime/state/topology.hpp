// The subnets that one replica stands for: their ids, fees and limits, and which of them hosts a canister id.
#pragma once

#include "abi/prices.hpp"
#include "runtime/release/release.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

/// A subnet, as the canisters that live on it see it.
struct HostSubnet {
  IdRange range;
  const Release& release;
  bool is_system = false;
  /// Whether the canisters that began rich are topped up.
  bool tops_up = false;
  abi::Tariff tariff{};
  InstructionLimits limits{};

  [[nodiscard]] const Principal& id() const { return range.subnet; }
  /// Whether the id is in the range that new canisters get theirs from.
  [[nodiscard]] bool gives_out(const Principal& canister) const;
  /// Whether the id is in that range, or in one of IdRange::more_ids.
  [[nodiscard]] bool hosts(const Principal& canister) const;
  [[nodiscard]] bool is_admin(const Principal& who) const;
};

class Topology {
 public:
  /// Fills in the subnets' ids in `options.ranges`, and keeps that list up to date. The options must outlast it.
  explicit Topology(SubnetOptions& options);

  [[nodiscard]] const HostSubnet& first() const { return *host_subnets_.front(); }
  /// The subnet that has this id, and the one that hosts this canister id. Each is null if there is none.
  [[nodiscard]] const HostSubnet* find(const Principal& subnet) const;
  [[nodiscard]] const HostSubnet* route(const Principal& canister) const;

  /// Throws Error if its id or its canister ids are taken.
  const HostSubnet& add(IdRange range);
  /// Throws Error if the subnet is unknown, or the only one.
  const HostSubnet& removable(const Principal& subnet) const;
  void remove(const HostSubnet& host_subnet);

 private:
  void append(const IdRange& range);
  void place_keys();

  SubnetOptions& options_;
  /// In the order of the options' ranges. Canisters point to them.
  std::vector<std::unique_ptr<HostSubnet>> host_subnets_;
};

/// The number in an id of the form that `canister_id` gives.
std::optional<u64> canister_number(const Principal& id);

}  // namespace tally::runtime
