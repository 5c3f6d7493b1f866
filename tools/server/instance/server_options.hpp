// What a server's environment and flags decide for all its instances.
#pragma once

#include <optional>
#include <string>

#include "runtime/release/release.hpp"
#include "tally/subnet.hpp"
#include "tools/server/instance/system_canisters.hpp"
#include "tools/server/profile/suite_profile.hpp"

namespace tally::server {

using runtime::PocketIcVersion;

struct ServerOptions {
  /// Each is empty unless the user has named one. A state folder then brings its own.
  std::optional<PocketIcVersion> named_version{};
  std::optional<Costs> named_costs{};
  /// Whether live mode makes outcalls for real.
  bool reaches_network = false;
  std::vector<RealCanister> real_canisters{};
  WantedProfile profile{};
  /// Where to report to the `tally` that runs the suite, and whether by line. Empty if there is none.
  std::string suite_folder{};
  bool suite_wants_lines = false;

  [[nodiscard]] PocketIcVersion version() const { return named_version.value_or(PocketIcVersion{}); }
  /// For an instance that is new. It counts as PocketIC of its version does, unless the user has named a model.
  [[nodiscard]] CodeOptions code() const;
};

/// Such as "by ic-2025". Empty if these are the prices of today's network.
std::string unusual_prices(Costs costs, std::uint32_t major_version);

}  // namespace tally::server
