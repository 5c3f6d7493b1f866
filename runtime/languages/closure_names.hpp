// Names for the functions that Motoko's compiler makes, and calls all alike.
#pragma once

#include <string_view>
#include <unordered_map>

#include "vm/metering/cost_model.hpp"
#include "vm/module/module.hpp"

namespace tally::runtime {

/// The compiler calls each method's body `$lambda` or `anon_async`. The code after an `await` has a name such as
/// `$k/19`, whose number changes with edits elsewhere. This gives such a name without its number, and nothing for any
/// other.
std::string_view closure_stem(std::string_view name);

struct ClosurePlace {
  static constexpr u32 kNoOwner = ~0U;

  /// The function of the source that it is part of.
  u32 owner = kNoOwner;
  /// Its number, from 1, among the closures with the same stem and the same owner's name. An edit elsewhere in the
  /// source does not change it.
  u32 number = 0;
};

/// The place of each function whose name has a `closure_stem`. It is slow, since it decodes every function.
std::unordered_map<u32, ClosurePlace> place_closures(const vm::Module& module, const vm::CostModel& costs);

}  // namespace tally::runtime
