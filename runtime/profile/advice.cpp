// Changes to the way in which a module is linked that would plainly save page charges.
#include <fmt/core.h>

#include "runtime/code/program.hpp"
#include "runtime/profile/memory_report.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

using runtime::LinkedLayout;

constexpr u64 kStep = 1024;

constexpr u64 rounded_up(u64 value, u64 unit) { return (value + unit - 1) / unit * unit; }

/// How far the data can move up a page, to make room for the stack beneath them, before they need a further page.
u64 room_for_stack(const LinkedLayout& layout, const MemoryRecording::Sharing& found) {
  // Once the heap has left its first page, moving its start changes only which blocks lie where.
  const u64 end = found.has_outgrown_page ? layout.heap_start : std::max(layout.heap_start, found.end_of_use);
  if (layout.is_stack_first())
    return layout.stack.end % vm::kPageBytes == 0 ? rounded_up(end, vm::kPageBytes) - end : 0;
  const u64 moved = layout.data.front().end - layout.data.front().start + end - layout.heap_start;
  return vm::kPageBytes - std::min<u64>(moved, vm::kPageBytes);
}

/// A stack that comes first and ends a little way into a page shares that page with the data. It only gets larger.
std::optional<Advice> advice_to_share(const LinkedLayout& layout, const MemoryRecording::Sharing& found) {
  const u64 needed = rounded_up(found.stack_bytes + 1, kStep);
  const u64 room = room_for_stack(layout, found) / kStep * kStep;
  if (found.instructions == 0 || needed > room) return std::nullopt;
  // Half of what is spare goes to the stack, up to as much again, and the rest stays for the heap.
  const u64 shift = needed + std::min(needed, (room - needed) / 2 / kStep * kStep);
  const u64 size = rounded_up(layout.stack.end - layout.stack.start, vm::kPageBytes) + shift;
  const bool is_rust = layout.toolchain == runtime::Toolchain::rustc;
  std::string flags = fmt::format(fmt::runtime(is_rust ? "-C link-arg=-zstack-size={}" : "-Wl,-z,stack-size={}"), size);
  if (!layout.is_stack_first()) flags += is_rust ? " -C link-arg=--stack-first" : " -Wl,--stack-first";
  const std::string each =
      found.messages > 1 ? fmt::format(" ({} a message)", with_separators(found.instructions / found.messages)) : "";
  return Advice{
      .text = fmt::format("the stack and the data lie in two pages, and would fit in one. To save about {} "
                          "instructions{}, {} `{}`",
                          with_separators(found.instructions), each, is_rust ? "add to rustflags" : "link with", flags),
      .flags = flags,
      .instructions = found.instructions};
}

}  // namespace

std::vector<Advice> advice_for(const Recording& recording) {
  std::vector<Advice> all;
  for (const auto& [position, found] : recording.memory.sharing) {
    const Recording::Build& build = recording.builds[position];
    std::optional<Advice> advice = advice_to_share(runtime::Program::of(build.module.value())->layout, found);
    if (!advice) continue;
    advice->canisters = recording.programs[build.program].label();
    all.push_back(std::move(*advice));
  }
  std::ranges::stable_sort(all, std::greater(), &Advice::instructions);
  return all;
}

}  // namespace tally::profile
