#include "runtime/state/message.hpp"

#include <algorithm>

#include "abi/ic0/module_rules.hpp"
#include "runtime/state/limits.hpp"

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

Payload failure_for(const Origin& caller, Reject failure) {
  if (caller.kind == Origin::Kind::canister)
    failure.message = fmt::format("IC{:04}: {}", static_cast<int>(failure.error), failure.message);
  return {.reject = std::move(failure)};
}

void shorten(std::string& message) {
  constexpr std::string_view kGap = "...";
  if (message.size() <= limits::kRejectBytes) return;
  const auto is_inside_character = [&](std::size_t at) { return at < message.size() && (message[at] & 0xc0) == 0x80; };
  std::size_t head = limits::kRejectBytes * 3 / 4;
  std::size_t tail = message.size() - (limits::kRejectBytes - head - kGap.size());
  while (head > 0 && is_inside_character(head)) --head;
  while (is_inside_character(tail)) ++tail;
  message.replace(head, tail - head, kGap);
}

Message Message::task(const Principal& canister, Entry entry, u64 ticket) {
  return {.kind = Kind::task,
          .entry = entry,
          .to = canister,
          .method = std::string(abi::export_name(entry)),
          .lineage = {ticket}};
}

}  // namespace tally::runtime
