// Names for a suite's canisters that last from one build to the next. Ids will not do, since every instance gives out
// the same ones, and neither will hashes.
#pragma once

#include "tools/cli/bench/results.hpp"
#include "tools/cli/suite/calls.hpp"

namespace tally::cli {

/// By label. A name is safe to print, and has no dot.
using CanisterNames = std::map<std::string, std::string>;

/// Takes the first that there is of: the name from `icp`, that of the module's file below the working folder, the name
/// in the module, and one made of its methods.
CanisterNames name_canisters(const SuiteCalls& calls);

/// A canister that is new takes the name of a saved one that is gone, if it has most of that one's methods. So the gate
/// holds when a module comes from another file than before. It prints a note of each.
void take_saved_names(CanisterNames& names, const SuiteCalls& calls, const Results& saved);

}  // namespace tally::cli
