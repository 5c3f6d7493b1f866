// Sums and orders the nodes of a profile, and matches them with a baseline's.
#include "runtime/profile/totals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/code/program.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

std::vector<u64> subtree_sums(const std::vector<Node>& nodes) {
  std::vector<u64> sums(nodes.size());
  for (std::size_t i = nodes.size() - 1; i > 0; --i) {
    sums[i] += nodes[i].instructions;
    sums[nodes[i].parent] += sums[i];
  }
  return sums;
}

std::vector<Totals::Visit> depth_first_order(const std::vector<Node>& nodes, const std::vector<u64>& sums) {
  std::vector<std::vector<u32>> children(nodes.size());
  for (u32 i = 1; i < nodes.size(); ++i) children[nodes[i].parent].push_back(i);

  std::vector<Totals::Visit> order;
  std::vector<Totals::Visit> waiting(1);
  while (!waiting.empty()) {
    const Totals::Visit visit = waiting.back();
    waiting.pop_back();
    order.push_back(visit);
    // The child that is pushed last is visited first: the heaviest or, among equals, the earliest.
    std::ranges::sort(children[visit.node], {}, [&](u32 node) { return std::pair(sums[node], ~node); });
    for (const u32 child : children[visit.node]) waiting.push_back({child, visit.depth + 1});
  }
  return order;
}

}  // namespace

Totals::Totals(const Stacks& stacks)
    : nodes(subtree_sums(stacks.nodes())), depth_first(depth_first_order(stacks.nodes(), nodes)) {}

std::vector<u32> matching_nodes(const Stacks& stacks, const Stacks& baseline) {
  const auto name = [](const Stacks& owner, u32 node) -> std::string_view {
    return owner.frames()[owner.nodes()[node].frame].name;
  };
  std::map<std::pair<u32, std::string_view>, u32> children;
  for (u32 node = 1; node < baseline.nodes().size(); ++node) {
    children.try_emplace({baseline.nodes()[node].parent, name(baseline, node)}, node);
  }
  std::vector<u32> matches(stacks.nodes().size(), kNone);
  matches[0] = 0;
  for (u32 node = 1; node < matches.size(); ++node) {
    const auto found = children.find({matches[stacks.nodes()[node].parent], name(stacks, node)});
    if (found != children.end()) matches[node] = found->second;
  }
  return matches;
}

/// Counts are exact, so a line that costs just what one did before has not changed, wherever it has moved to. The
/// others are paired by their distance from the function's first line.
std::vector<u32> changed_lines(const Stacks& stacks, const Stacks& baseline) {
  struct Cost {
    i64 distance = 0;
    u64 self = 0;
  };
  const auto costs_by_function = [](const Stacks& side) {
    std::map<std::string_view, std::vector<Cost>> all;
    for (const Line& line : side.lines()) {
      if (line.kind != Line::Kind::source || line.self == 0) continue;
      const Frame& frame = side.frames()[line.frame];
      if (frame.own_line != kNone && side.lines()[frame.own_line].file == line.file)
        all[frame.name].push_back({i64{line.number} - side.lines()[frame.own_line].number, line.self});
    }
    return all;
  };
  auto now = costs_by_function(stacks);
  auto before = costs_by_function(baseline);
  std::vector<u32> numbers(stacks.frames().size());
  for (std::size_t position = 0; position < numbers.size(); ++position) {
    const Frame& frame = stacks.frames()[position];
    if (frame.own_line == kNone) continue;
    std::multimap<u64, i64> unmatched;
    for (const auto [distance, self] : before[frame.name]) unmatched.emplace(self, distance);
    std::map<i64, i64> changes;
    for (const auto [distance, self] : now[frame.name]) {
      if (!unmatched.extract(self)) changes[distance] += static_cast<i64>(self);
    }
    for (const auto& [self, distance] : unmatched) changes[distance] -= static_cast<i64>(self);
    if (changes.empty()) continue;
    const i64 distance =
        std::ranges::max_element(changes, {}, [](const auto& change) { return std::abs(change.second); })->first;
    numbers[position] = std::max<i64>(1, stacks.lines()[frame.own_line].number + distance);
  }
  return numbers;
}

std::vector<std::string> never_ran(const Stacks& stacks, u32 position) {
  const Program& program = stacks.programs()[position];
  if (!program.module || !program.has_run()) return {};
  // Nothing is known of hidden functions.
  if (!runtime::Program::of(*program.module)->code->options().watched.hidden.empty()) return {};
  std::set<std::string> names;
  for (u32 function = program.module->info().imports.size(); function < program.function_frames.size(); ++function) {
    if (program.function_frames[function] == 0)
      names.insert(printable(runtime::Program::of(*program.module)->frame_name(function)));
  }
  for (u32 frame = 0; frame < stacks.frames().size(); ++frame) {
    const bool has_run =
        stacks.frames()[frame].kind == Frame::Kind::function || stacks.frame_totals()[frame].total != 0;
    if (stacks.frames()[frame].program == position && has_run) names.erase(stacks.frames()[frame].name);
  }
  return {names.begin(), names.end()};
}

}  // namespace tally::profile
