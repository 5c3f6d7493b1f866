// Folded stacks: a line for each, with its frames between semicolons, a space and its count.
#include <algorithm>
#include <ostream>

#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"

namespace tally::profile {

void write_folded(std::ostream& out, const Stacks& stacks) {
  // The format has no escapes, and Rust's array types hold semicolons.
  std::vector<std::string> names;
  for (const Frame& frame : stacks.frames()) std::ranges::replace(names.emplace_back(frame.name), ';', ',');

  std::string line;
  std::vector<std::size_t> length_at_depth{0};
  const Totals totals(stacks);
  for (const auto [position, depth] : totals.depth_first) {
    if (depth == 0) continue;
    const Node& node = stacks.nodes()[position];
    length_at_depth.resize(depth);
    line.resize(length_at_depth.back());
    line.append(depth == 1 ? "" : ";").append(names[node.frame]);
    length_at_depth.push_back(line.size());
    if (node.instructions != 0) out << line << ' ' << std::to_string(node.instructions) << '\n';
  }
}

}  // namespace tally::profile
