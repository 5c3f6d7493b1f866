#include "tools/cli/console/warning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "vm/support/text.hpp"

namespace tally::cli {

void warn(const std::string& warning) {
  static std::set<std::string> printed;
  if (printed.insert(warning).second) fmt::print(stderr, "warning: {}\n", printable(warning));
}

std::string choices(std::string_view word, std::vector<std::string_view> names) {
  if (names.empty()) return "it has none";
  const std::optional<std::string_view> nearest = nearest_name(word, names);
  if (!nearest) return fmt::format("it has {}", fmt::join(names, ", "));
  std::ranges::stable_partition(names, [&](std::string_view name) { return name == *nearest; });
  return fmt::format("did you mean '{}'? It has {}", *nearest, fmt::join(names, ", "));
}

}  // namespace tally::cli
