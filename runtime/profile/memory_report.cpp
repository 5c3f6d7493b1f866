#include "runtime/profile/memory_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/debug/names.hpp"

namespace tally::profile {
namespace {

using runtime::LinkedLayout;
using runtime::MemoryFindings;

/// Of statics, and of the lines that allocated blocks.
constexpr std::size_t kMostNamed = 3;

std::vector<std::string> areas_in(const LinkedLayout& layout, const LinkedLayout::Range& page) {
  std::vector<std::string> areas;
  if (layout.stack.overlaps(page)) areas.emplace_back("stack");
  if (std::ranges::any_of(layout.data, [&](const auto& range) { return range.overlaps(page); }))
    areas.emplace_back("data");
  if (areas.empty() || (layout.has_stack() && layout.heap_start < page.end)) areas.emplace_back("heap");
  return areas;
}

}  // namespace

/// The tree's limit on depth bounds this recursion.
const Owner& MemoryReport::owner_of(u32 position) {
  if (origin_owners_[position].line != kNone) return origin_owners_[position];
  const std::vector<MemoryRecording::Origin>& origins = recording_.memory.origins;
  const MemoryRecording::Origin& origin = origins[position];
  Owner owner;
  if (origin.parent == kNone) {
    owner = owners_.at_entry(locator_.frame_of(origin.build, origin.function));
  } else {
    const Owner caller = owner_of(origin.parent);
    owner = owners_.at(locator_.call_place(origin.build, origins[origin.parent].function, origin.call_offset), caller);
  }
  origin_owners_[position] = owner;
  return origin_owners_[position];
}

/// The one that was accessed comes first, and then the largest of the user's own.
void MemoryReport::add_statics(std::vector<std::string>& holdings, const runtime::SourceMap& map, u64 address) const {
  const u64 start = address / vm::kPageBytes * vm::kPageBytes;
  std::vector<const runtime::Static*> found;
  const auto is_accessed = [&](const runtime::Static& one) { return address - one.address < one.bytes; };
  const std::vector<runtime::Static>& statics = map.statics();
  auto next = std::ranges::upper_bound(statics, start, {}, &runtime::Static::address);
  if (next != statics.begin()) --next;
  for (; next != statics.end() && next->address < start + vm::kPageBytes; ++next) {
    if (next->address + next->bytes > start && (is_accessed(*next) || !runtime::is_library_name(next->name)))
      found.push_back(&*next);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const auto* one) { return std::pair(is_accessed(*one), one->bytes); });
  for (const runtime::Static* one : std::span(found).first(std::min(found.size(), kMostNamed)))
    holdings.push_back(fmt::format("static {}", one->name));
}

void MemoryReport::add_blocks(std::vector<std::string>& holdings, const std::vector<Holding>& blocks) {
  std::map<std::string, u64> by_line;
  for (const auto [origin, bytes] : blocks) {
    const u32 position = owner_of(origin).line;
    const Line& line = locator_.lines[position];
    by_line[label_of(line, locator_.files, locator_.frames)] += bytes;
  }
  std::vector<std::pair<std::string, u64>> largest(by_line.begin(), by_line.end());
  std::ranges::stable_sort(largest, std::greater(), &std::pair<std::string, u64>::second);
  for (const auto& [label, bytes] : std::span(largest).first(std::min(largest.size(), kMostNamed)))
    holdings.push_back("blocks from " + label);
}

std::vector<std::string> MemoryReport::holdings_of(const MemoryRecording::PageUse& use, bool is_stable) {
  if (is_stable) {
    if (use.region == MemoryFindings::kNoRegion) return {"stable"};
    return {"stable",
            use.region == MemoryFindings::kManagersHeader ? "memory manager" : fmt::format("region {}", use.region)};
  }
  const Recording::Build& build = recording_.builds[recording_.stacks[use.stack].build];
  const runtime::Program& program = *runtime::Program::of(build.module.value());
  const u64 start = use.address / vm::kPageBytes * vm::kPageBytes;
  std::vector<std::string> holdings = areas_in(program.layout, {start, start + vm::kPageBytes});
  const bool has_data = std::ranges::count(holdings, "data") != 0;
  if (has_data && locator_.uses_lines() && build.has_counts && program.source_map("") != nullptr)
    add_statics(holdings, *program.source_map(""), use.address);
  // A program in C may hand out blocks from a static array.
  add_blocks(holdings, use.holdings);
  return holdings;
}

std::vector<Kept> MemoryReport::kept() {
  if (recording_.memory.has_lost_blocks) return {};
  std::map<std::pair<u32, u32>, Kept> by_line_and_program;
  const std::vector<MemoryRecording::Origin>& origins = recording_.memory.origins;
  for (u32 position = 0; position < origins.size(); ++position) {
    const MemoryRecording::Origin& origin = origins[position];
    if (origin.blocks == 0) continue;
    const Owner owner = owner_of(position);
    const u32 program = recording_.builds[origin.build].program;
    const u32 frame = owner.frame != kNone ? owner.frame : locator_.lines[owner.line].frame;
    Kept& sum = by_line_and_program.try_emplace({owner.line, program}, Kept{owner.line, frame, program}).first->second;
    sum.bytes += origin.bytes;
    sum.blocks += origin.blocks;
  }
  std::vector<Kept> all;
  all.reserve(by_line_and_program.size());
  for (const auto& [key, sum] : by_line_and_program) all.push_back(sum);
  std::ranges::stable_sort(all, std::greater(), &Kept::bytes);
  return all;
}

}  // namespace tally::profile
