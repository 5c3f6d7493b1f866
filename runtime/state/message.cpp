#include "runtime/state/message.hpp"

#include <algorithm>

#include "abi/module_rules.hpp"

namespace tally::runtime {

std::shared_ptr<const Chain> Chain::extend(std::shared_ptr<const Chain> outer, CallStep step) {
  constexpr u32 kLongest = 64;
  constexpr u32 kKept = 16;
  if (outer && outer->length == kLongest) {
    const std::vector<CallStep> all = steps(outer.get());
    outer.reset();
    for (const CallStep& kept : std::span(all).last(kKept)) outer = extend(outer, kept);
  }
  const u32 length = outer ? outer->length + 1 : 1;
  return std::make_shared<const Chain>(Chain{std::move(step), std::move(outer), length});
}

std::vector<CallStep> Chain::steps(const Chain* innermost) {
  std::vector<CallStep> all;
  for (; innermost != nullptr; innermost = innermost->outer.get()) all.push_back(innermost->step);
  std::ranges::reverse(all);
  return all;
}

Message Message::task(const Principal& canister, Entry entry, std::shared_ptr<RootTotals> root) {
  return {.kind = Kind::task,
          .entry = entry,
          .to = canister,
          .method = std::string(abi::export_name(entry)),
          .lineage = {std::move(root)}};
}

}  // namespace tally::runtime
