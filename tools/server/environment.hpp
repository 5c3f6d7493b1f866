// The settings that tally-server takes from its environment, since its clients choose its flags.
#pragma once

#include "tally/profile.hpp"

namespace tally::server {

/// Its constructor throws Error, naming the variable.
struct Environment {
  /// `default_version` is the major version of PocketIC to follow unless the environment names another.
  explicit Environment(std::uint32_t default_version);

  /// Such as "16.1.0".
  std::string version;
  std::uint32_t major_version;
  Costs costs;
  bool allows_outcalls;
};

/// What TALLY_PROFILE and TALLY_PROFILE_FLAGS ask for.
struct WantedProfile {
  /// Empty for no profile.
  std::string path;
  bool by_function = false;
  ProfileOptions options{};
};

/// Throws Error.
WantedProfile wanted_profile();

}  // namespace tally::server
