#include "jit/analysis/optimisations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tally/basics.hpp"

namespace tally::jit {

u32 optimisations_named(std::string_view names) {
  u32 set = 0;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    const auto* found = std::ranges::find(kOptimisationNames, name);
    if (found == kOptimisationNames.end()) {
      throw Error(
          fmt::format("the JIT has no optimisation '{}'; it has {}", name, fmt::join(kOptimisationNames, ", ")));
    }
    set |= 1U << (found - kOptimisationNames.begin());
  }
  return set;
}

}  // namespace tally::jit
