// The lists that Profile's functions of the same names give.
#pragma once

#include "runtime/profile/stacks.hpp"

namespace tally::profile {

std::vector<FunctionCost> functions_of(const Stacks& stacks);
std::vector<MethodShare> method_shares_of(const Stacks& stacks);
std::vector<LineCost> lines_of(const Stacks& stacks);
std::vector<PageCost> pages_of(const Stacks& stacks);
std::vector<MappedPage> page_map_of(const Stacks& stacks);
std::vector<KeptMemory> memory_rows(const Stacks& stacks, const std::vector<Kept>& sums);
/// With `folds`, it has only the user's own functions, whose `self` includes their library code, and the entry code.
std::vector<FunctionChange> changes_of(const Stacks& now, const Stacks& before, bool folds);
/// Those functions, the largest `self` first. With `sums_to_total`, also the rows for what ran outside them.
std::vector<FunctionCost> own_functions_of(const Stacks& stacks, bool sums_to_total);

}  // namespace tally::profile
