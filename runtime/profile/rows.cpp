#include "runtime/profile/rows.hpp"

#include <map>

#include "vm/support/common_names.hpp"

namespace tally::profile {
namespace {

/// Without its amounts.
PageCost row_for(const Stacks& stacks, const PageCharges& paid) {
  const Line& line = stacks.lines()[paid.line];
  return {.function = stacks.frames()[line.frame].name,
          .canisters = stacks.programs()[stacks.frames()[stacks.nodes()[paid.node].frame].program].label(),
          .stable = paid.is_stable,
          .file = file_of(line, stacks.files()),
          .line = line.number};
}

void add_amounts(PageCost& row, const PageCharges& paid) {
  row.accessed += paid.accessed;
  row.written += paid.written;
  row.instructions += paid.instructions;
}

}  // namespace

std::vector<FunctionCost> functions_of(const Stacks& stacks) {
  std::vector<FunctionCost> functions;
  for (std::size_t position = 0; position < stacks.frames().size(); ++position) {
    const Frame& frame = stacks.frames()[position];
    const FrameTotals& sums = stacks.frame_totals()[position];
    const bool is_inlined = frame.kind == Frame::Kind::inlined;
    if (!frame.is_code() || (is_inlined && sums.total == 0)) continue;
    functions.push_back({frame.name, stacks.programs()[frame.program].label(), sums.self, sums.total, sums.calls,
                         sums.heap_growth, sums.stable_growth, is_inlined, sums.pages, sums.innermost, frame.is_own,
                         sums.with_libraries});
    FunctionCost& function = functions.back();
    function.bundle_line = frame.embedded_line;
    if (const u32 line = frame.own_line != kNone ? frame.own_line : frame.line; line != kNone) {
      function.file = file_of(stacks.lines()[line], stacks.files());
      function.line = stacks.lines()[line].number;
    }
  }
  std::ranges::stable_sort(functions, std::greater{}, &FunctionCost::self);
  return functions;
}

std::vector<FunctionCost> own_functions_of(const Stacks& stacks, bool sums_to_total) {
  std::vector<FunctionCost> own;
  for (FunctionCost& function : functions_of(stacks)) {
    function.self = function.with_libraries;
    if (function.self != 0) own.push_back(std::move(function));
  }
  for (const Line& line : stacks.lines()) {
    const bool is_in_own = line.kind == Line::Kind::source || (line.kind == Line::Kind::unknown && line.self != 0 &&
                                                               stacks.frames()[line.frame].is_code());
    if (!sums_to_total || line.self == 0 || is_in_own) continue;
    own.push_back({.name = label_of(line, stacks.files(), stacks.frames()),
                   .canisters = "",
                   .self = line.self,
                   .total = line.self,
                   .page_instructions = line.pages});
  }
  std::ranges::stable_sort(own, std::greater(), &FunctionCost::self);
  return own;
}

std::vector<MethodShare> method_shares_of(const Stacks& stacks) {
  const std::vector<Frame>& frames = stacks.frames();
  std::map<std::pair<std::string_view, std::string_view>, MethodShare> shares;
  std::vector<u32> calls;
  for (const Node& node : stacks.nodes()) {
    const Frame& frame = frames[node.frame];
    calls.push_back(frame.kind <= Frame::Kind::call ? node.frame : calls[node.parent]);
    if (frame.is_code()) shares[{frames[calls.back()].name, frame.name}].innermost += node.instructions;
  }
  for (const PageCharges& paid : stacks.page_charges()) {
    const Frame& owner = frames[stacks.lines()[paid.line].frame];
    const std::string& name = owner.is_code() ? owner.name : frames[stacks.nodes()[paid.node].frame].name;
    shares[{frames[calls[paid.node]].name, name}].page_instructions += paid.instructions;
  }
  std::vector<MethodShare> rows;
  rows.reserve(shares.size());
  for (const auto& [names, share] : shares)
    rows.push_back({std::string(names.first), std::string(names.second), share.innermost, share.page_instructions});
  return rows;
}

std::vector<LineCost> lines_of(const Stacks& stacks) {
  std::vector<LineCost> lines;
  for (const Line& line : stacks.lines()) {
    if (line.self == 0) continue;
    lines.push_back({file_of(line, stacks.files()), line.number, stacks.frames()[line.frame].name, line.self,
                     line.total, line.pages});
  }
  std::ranges::stable_sort(lines, std::greater{}, &LineCost::self);
  return lines;
}

std::vector<PageCost> pages_of(const Stacks& stacks) {
  std::vector<PageCost> pages;
  std::map<std::pair<u32, u32>, std::size_t> rows;
  for (const PageCharges& paid : stacks.page_charges()) {
    const auto [found, is_new] = rows.try_emplace({paid.line, stacks.nodes()[paid.node].frame}, pages.size());
    if (is_new) pages.push_back(row_for(stacks, paid));
    add_amounts(pages[found->second], paid);
  }
  std::ranges::stable_sort(pages, std::greater{}, &PageCost::instructions);
  return pages;
}

std::vector<MappedPage> page_map_of(const Stacks& stacks) {
  std::map<std::tuple<u32, bool, u64, u32>, MappedPage> rows;
  for (const PageCharges& paid : stacks.page_map()) {
    const u32 call = stacks.call_frame(paid.node);
    const auto [found, is_new] = rows.try_emplace({call, paid.is_stable, paid.page, paid.line});
    MappedPage& row = found->second;
    if (is_new) row = {row_for(stacks, paid), stacks.frames()[call].name, paid.page};
    add_amounts(row, paid);
    for (const std::string& held : stacks.holdings()[paid.holdings]) {
      if (std::ranges::count(row.holds, held) == 0) row.holds.push_back(held);
    }
  }
  std::vector<MappedPage> map;
  map.reserve(rows.size());
  for (auto& [key, row] : rows) map.push_back(std::move(row));
  return map;
}

std::vector<KeptMemory> memory_rows(const Stacks& stacks, const std::vector<Kept>& sums) {
  std::vector<KeptMemory> all;
  for (const Kept& kept : sums) {
    const Line& line = stacks.lines()[kept.line];
    all.push_back({file_of(line, stacks.files()), line.number, stacks.frames()[kept.frame].name,
                   stacks.programs()[kept.program].label(), kept.bytes, kept.blocks});
  }
  return all;
}

std::vector<FunctionChange> changes_of(const Stacks& now, const Stacks& before, bool folds) {
  const auto functions = [&](const Stacks& stacks) {
    return folds ? own_functions_of(stacks, true) : functions_of(stacks);
  };
  const std::vector<FunctionCost> earlier = functions(before);
  const std::vector<FunctionCost> later = functions(now);
  const auto names_in = [](const std::vector<FunctionCost>& side) {
    std::set<std::string> names;
    for (const FunctionCost& function : side) names.insert(function.name);
    return names;
  };
  const CommonNames common = common_names(names_in(earlier), names_in(later));
  std::map<std::string, FunctionChange> by_name;
  for (const FunctionCost& function : earlier) {
    FunctionChange& change = by_name[common.before.at(function.name)];
    change.self_before += function.self;
    change.total_before += function.total;
    change.page_instructions_before += function.page_instructions;
  }
  for (const FunctionCost& function : later) {
    FunctionChange& change = by_name[common.now.at(function.name)];
    change.self += function.self;
    change.total += function.total;
    change.page_instructions += function.page_instructions;
  }
  std::vector<FunctionChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    if (change.self != change.self_before || change.total != change.total_before) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater{}, [](const FunctionChange& change) {
    return std::max(change.self, change.self_before) - std::min(change.self, change.self_before);
  });
  return changes;
}

}  // namespace tally::profile
