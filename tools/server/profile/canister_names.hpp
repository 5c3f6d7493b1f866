// What people call a network's canisters, and which of them are not theirs.
#pragma once

#include "tally/subnet.hpp"

namespace tally::server {

struct CanisterName {
  /// Empty unless `icp` has given it one, or it is a helper.
  std::string name{};
  /// Whether it is one of the canisters that `icp` puts onto every network: Candid UI, and a proxy.
  bool is_helper = false;
};

inline constexpr std::string_view kCandidUi = "Candid UI";

/// The module is the one that runs in the canister, which during an installation is not yet its own. It may be null.
/// Only a local network has helpers.
CanisterName name_canister(const Subnet& subnet, const Principal& canister, const Module* module, bool is_network);

}  // namespace tally::server
