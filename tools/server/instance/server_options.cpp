#include "tools/server/instance/server_options.hpp"

#include <fmt/format.h>

namespace tally::server {

CodeOptions ServerOptions::code() const {
  return {.costs = named_costs.value_or(runtime::release_of(version()).costs),
          .profile = !profile.path.empty() || !suite_folder.empty(),
          .profile_lines = suite_wants_lines || (!profile.path.empty() && !profile.by_function)};
}

std::string unusual_prices(Costs costs, std::uint32_t major_version) {
  const std::uint32_t fees_of = runtime::release_of({major_version, 0}).fees_of;
  const std::string fees =
      fees_of != runtime::release_of({}).fees_of ? fmt::format(", with the fees of PocketIC {}", fees_of) : "";
  return costs != kDefaultCosts || !fees.empty() ? fmt::format("by {}{}", name_of(costs), fees) : "";
}

}  // namespace tally::server
