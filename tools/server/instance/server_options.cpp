#include "tools/server/instance/server_options.hpp"

#include <fmt/format.h>

namespace tally::server {

CodeOptions ServerOptions::code() const {
  constexpr std::uint32_t kFirstWith2026Prices = 16;
  return {.costs = named_costs.value_or(version().major >= kFirstWith2026Prices ? Costs::ic_2026 : Costs::ic_2025),
          .profile = !profile.path.empty(),
          .profile_lines = !profile.by_function};
}

std::string unusual_prices(Costs costs, std::uint32_t major_version) {
  constexpr std::uint32_t kFirstWithTodaysRent = 15;
  const std::string fees =
      major_version < kFirstWithTodaysRent ? fmt::format(", with the fees of PocketIC {}", major_version) : "";
  return costs != kDefaultCosts || !fees.empty() ? fmt::format("by {}{}", name_of(costs), fees) : "";
}

}  // namespace tally::server
