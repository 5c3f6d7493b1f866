// Sums and orders the nodes of a profile, and matches them with a baseline's.
#include "runtime/profile/totals.hpp"

#include <algorithm>
#include <map>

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

std::vector<std::string> never_ran(const Program& program) {
  std::vector<std::string> names;
  if (!program.module) return names;
  for (u32 function = program.module->info().imports.size(); function < program.function_frames.size(); ++function) {
    if (program.function_frames[function] == 0)
      names.push_back(printable(runtime::Program::of(*program.module)->frame_name(function)));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tally::profile
