// The release of PocketIC that the server reports and follows.
#pragma once

#include <compare>
#include <cstdint>

namespace tally::server {

/// The default is the newest.
struct PocketIcVersion {
  std::uint32_t major = 16;
  std::uint32_t minor = 1;

  auto operator<=>(const PocketIcVersion&) const = default;
};

}  // namespace tally::server
