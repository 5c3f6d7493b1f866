// What a client asks of one instance.
#pragma once

#include <chrono>

#include "tally/subnet.hpp"

namespace tally::server {

/// A local network has the subnets that hold the threshold keys, and the system canisters.
enum class Role : std::uint8_t { test_instance, local_network };

struct RequestedSubnet {
  /// It lacks `first` and `last`, which it gets when the subnet is made.
  IdRange range;
  /// The state to take it from; empty for a new subnet.
  std::string state_path;
};

struct WantedSystemCanisters {
  /// The two ledgers and the minting canister.
  bool ledgers = false;
  bool identity = false;
  /// A test can mint in the name of governance, but a client of a network cannot.
  bool has_only_real_senders = false;
};

struct InstanceSettings {
  Role role = Role::test_instance;
  WantedSystemCanisters system_canisters{};
  std::vector<RequestedSubnet> subnets{};
  std::uint64_t time = SubnetOptions{}.time;
  /// Set if the instance is live from its start: the least time between its rounds.
  std::optional<std::chrono::milliseconds> live_delay{};
  /// The folder that it resumes and saves to; empty if there is none.
  std::string state_folder{};
  /// Whether agents' signatures and expiry times are checked.
  bool validates_ingress = true;
  bool has_beta_features = false;
  bool lifts_method_limits = false;
};

}  // namespace tally::server
