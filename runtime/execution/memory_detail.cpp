#include "runtime/execution/memory_detail.hpp"

#include <algorithm>
#include <cstring>

#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

using Page = vm::MemoryProfile::Page;

/// The memory manager of the crate ic-stable-structures hands out stable memory in buckets, from the second page on.
/// The first has a header, and after it a byte for each bucket that says which of its virtual memories has it.
class MemoryManager {
 public:
  explicit MemoryManager(const abi::StableMemory& stable) : stable_(stable) {
    std::array<u8, 8> header{};
    stable.read(0, header);
    if (text_of(header).starts_with("MGR\x01")) bucket_pages_ = header[6] | header[7] << 8;
  }

  [[nodiscard]] u32 region_of(u64 page) const {
    constexpr u64 kHeaderBytes = 40 + 255 * sizeof(u64);
    constexpr u64 kBuckets = 32'768;
    constexpr u8 kFreeBucket = 255;
    if (bucket_pages_ == 0) return MemoryFindings::kNoRegion;
    if (page == 0) return MemoryFindings::kManagersHeader;
    const u64 bucket = (page - 1) / bucket_pages_;
    u8 region = kFreeBucket;
    if (bucket < kBuckets) stable_.read(kHeaderBytes + bucket, {&region, 1});
    return region != kFreeBucket ? region : MemoryFindings::kNoRegion;
  }

 private:
  const abi::StableMemory& stable_;
  u64 bucket_pages_ = 0;
};

std::vector<u32> regions_of(const abi::StableMemory& stable, const std::vector<Page>& pages) try {
  if (std::ranges::none_of(pages, &Page::is_hosts)) return {};
  const MemoryManager manager(stable);
  std::vector<u32> regions;
  regions.reserve(pages.size());
  for (const Page& page : pages)
    regions.push_back(page.is_hosts ? manager.region_of(page.address / vm::kPageBytes) : MemoryFindings::kNoRegion);
  return regions;
} catch (const vm::UnreadablePage&) {
  // The canister did not read that page, so its execution must not fail for it.
  return {};
}

/// Memory is looked at in steps of so many bytes.
constexpr u64 kStep = 256;

bool is_blank(const u8* memory, u64 start, u64 end) {
  return std::memcmp(memory + start, vm::kZeroPage.data(), end - start) == 0;
}

/// A stack leaves its old frames behind, so the lowest byte that is not zero shows how deep it has ever been.
u64 stack_depth(const u8* memory, const LinkedLayout::Range& stack, u64 lowest_page) {
  u64 at = std::max(stack.start, lowest_page * vm::kPageBytes);
  const u64 end = std::min(stack.end, (lowest_page + 1) * vm::kPageBytes);
  for (const u64 step : {u64{vm::kSmallPageBytes}, kStep}) {
    while (at + step < end && is_blank(memory, at, at + step)) at += step;
  }
  return stack.end - at;
}

/// dlmalloc marks the end of its room with a few words, which move with that end. They are passed over.
u64 end_of_use(const u8* memory, u64 page) {
  constexpr u64 kMarkBytes = 64;
  const u64 start = page * vm::kPageBytes;
  u64 at = start + vm::kPageBytes - kMarkBytes;
  for (const u64 step : {u64{vm::kSmallPageBytes}, kStep}) {
    while (at > start + step && is_blank(memory, at - step, at)) at -= step;
  }
  return at;
}

}  // namespace

MemoryFindings look_at_memories(const ExecutionState& state, const vm::MemoryProfile& uses) {
  MemoryFindings found{.heap = state.heap_number(), .regions = regions_of(state.stable, uses.pages)};
  const LinkedLayout& layout = state.program->layout;
  if (layout.toolchain == Toolchain::unknown) return found;
  const u8* memory = state.instance().memory().base();
  for (const Page& use : uses.pages) {
    const u64 page = use.address / vm::kPageBytes;
    if (use.is_hosts || !use.is_accessed) continue;
    if (layout.stack.overlaps({page * vm::kPageBytes, (page + 1) * vm::kPageBytes})) {
      // Where the stack follows the data, its far end shares their page and is mostly unused.
      const u64 depth = stack_depth(memory, layout.stack, page);
      const bool is_used = depth > layout.stack.end - std::min(layout.stack.end, (page + 1) * vm::kPageBytes) + kStep;
      if (is_used) found.stack_bytes = std::max(found.stack_bytes, depth);
    }
    if (page == (layout.heap_start - 1) / vm::kPageBytes) found.end_of_use = end_of_use(memory, page);
  }
  return found;
}

}  // namespace tally::runtime
