#include "runtime/profile/memory_recording.hpp"

#include <algorithm>

#include "runtime/code/program.hpp"

namespace tally::profile {
namespace {

/// Keeps the largest few, each with the most that it has been seen to take.
void offer(std::vector<Holding>& holdings, Holding offered) {
  constexpr std::size_t kMostHoldings = 8;
  if (offered.origin == kNone) return;
  auto place = std::ranges::find(holdings, offered.origin, &Holding::origin);
  if (place == holdings.end() && holdings.size() < kMostHoldings) return holdings.push_back(offered);
  if (place == holdings.end()) place = std::ranges::min_element(holdings, {}, &Holding::bytes);
  if (offered.bytes > place->bytes) *place = offered;
}

}  // namespace

u32 MemoryRecording::origin_with(const Origin& wanted) {
  const std::array key{wanted.parent, wanted.build, wanted.function, wanted.call_offset};
  if (const auto found = origins_by_content_.find(key); found != origins_by_content_.end()) return found->second;
  if (origins.size() >= kMaxOrigins && wanted.parent != kNone) return wanted.parent;
  origins_by_content_.emplace(key, origins.size());
  origins.push_back(wanted);
  return origins.size() - 1;
}

/// The tree's limit on depth bounds this recursion.
u32 MemoryRecording::origin_of(const Message& message, u32 node) {
  if (node == CallNode::kNoParent) return kNone;
  if (origins_by_node_[node] != kNone) return origins_by_node_[node];
  const CallNode& call = message.record.call_tree[node];
  const u32 parent = origin_of(message, call.parent);
  origins_by_node_[node] = origin_with({parent, message.build, call.function, message.detail.nodes[node].call_offset});
  return origins_by_node_[node];
}

u32 MemoryRecording::origin_here(const Other& other, u32 origin) {
  if (origin == kNone) return kNone;
  const Origin& theirs = other.memory.origins.at(origin);
  const u32 build = other.build_here(theirs.build);
  if (build == kNone) return kNone;
  return origin_with({origin_here(other, theirs.parent), build, theirs.function, theirs.call_offset});
}

/// kNone if it is new, and there is no room.
u32 MemoryRecording::use_of(u32 stack, u64 address) {
  const std::pair key{stack, address / vm::kPageBytes};
  if (const auto found = uses_by_stack_and_page_.find(key); found != uses_by_stack_and_page_.end())
    return found->second;
  if (page_uses.size() == kMaxPageUses) {
    has_unmapped_pages = true;
    return kNone;
  }
  uses_by_stack_and_page_.emplace(key, page_uses.size());
  page_uses.push_back({stack, address});
  return page_uses.size() - 1;
}

void MemoryRecording::add_earlier_holdings(PageUse& use, const Message& message, const Other* earlier) {
  const Heaps& heaps = earlier != nullptr ? earlier->memory.heaps_ : heaps_;
  const Heap* heap = heaps.find({message.source, message.record.canister}, message.detail.findings.heap);
  if (heap == nullptr) return;
  for (const Holding& holding : heap->holdings(use.address / vm::kPageBytes)) offer(use.holdings, holding);
  if (earlier == nullptr) return;
  for (Holding& holding : use.holdings) holding.origin = origin_here(*earlier, holding.origin);
  std::erase_if(use.holdings, [](const Holding& holding) { return holding.origin == kNone; });
}

std::vector<MemoryRecording::PageShare> MemoryRecording::add_pages(const Message& message, std::span<const u32> stacks,
                                                                   const Other* earlier) {
  const std::vector<vm::MemoryProfile::Page>& pages = message.detail.memory.pages;
  const std::vector<u32>& regions = message.detail.findings.regions;
  origins_by_node_.assign(stacks.size(), kNone);
  std::vector<PageShare> shares;
  shares.reserve(pages.size());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const vm::MemoryProfile::Page& page = pages[i];
    const u32 position = page.node < stacks.size() ? use_of(stacks[page.node], page.address) : kNone;
    if (position == kNone) continue;
    PageUse& use = page_uses[position];
    if (use.instructions == 0 && !page.is_hosts) add_earlier_holdings(use, message, earlier);
    if (page.largest.bytes != 0) offer(use.holdings, {origin_of(message, page.largest.node), page.largest.bytes});
    if (!regions.empty()) use.region = regions[i];
    shares.push_back({position, page.is_accessed ? 1U : 0U, page.is_written ? 1U : 0U, page.instructions});
    use.accessed += shares.back().accessed;
    use.written += shares.back().written;
    use.instructions += page.instructions;
  }
  add_sharing(message);
  return shares;
}

/// Two pages that become one save an access if the message paid for both accesses, and likewise a write.
void MemoryRecording::add_sharing(const Message& message) {
  const runtime::Program& program = *runtime::Program::of(message.record.module.value());
  const runtime::LinkedLayout& layout = program.layout;
  if (layout.toolchain == runtime::Toolchain::unknown) return;
  const u64 stack_page = (layout.stack.end - 1) / vm::kPageBytes;
  const u64 data_page = layout.data.front().start / vm::kPageBytes;
  Sharing& found = sharing[message.build];
  u32 accesses = 0;
  u32 writes = 0;
  for (const vm::MemoryProfile::Page& use : message.detail.memory.pages) {
    const u64 page = use.address / vm::kPageBytes;
    if (use.is_hosts) continue;
    found.has_outgrown_page |= page > (layout.heap_start - 1) / vm::kPageBytes;
    if (page != stack_page && page != data_page) continue;
    accesses += use.is_accessed ? 1 : 0;
    writes += use.is_written ? 1 : 0;
  }
  const vm::CostModel& costs = program.code->costs();
  found.instructions += (accesses == 2 ? costs.first_access : 0) + (writes == 2 ? costs.first_write : 0);
  found.messages += accesses == 2 ? 1 : 0;
  found.stack_bytes = std::max(found.stack_bytes, message.detail.findings.stack_bytes);
  found.end_of_use = std::max(found.end_of_use, message.detail.findings.end_of_use);
}

void MemoryRecording::release(const Heap::Block& block) {
  if (!block.is_profiled) return;
  origins[block.origin].bytes -= block.bytes;
  --origins[block.origin].blocks;
}

void MemoryRecording::add_blocks(const Message& message, bool is_profiled) {
  const vm::MemoryProfile& memory = message.detail.memory;
  if (!message.detail.is_kept) return;
  has_lost_blocks |= memory.has_lost_blocks;
  has_missed_frees |= memory.has_missed_free;
  if (has_lost_blocks || (memory.blocks.empty() && memory.freed.empty())) return;

  Heap& heap = heaps_.use({message.source, message.record.canister}, memory.blocks.size());
  if (heap.number != message.detail.findings.heap) {
    // An installation has dropped the old heap. If it is no part of the profile, that does not undo what the calls
    // kept.
    if (is_profiled && message.record.call_context == 0)
      heap.for_each([&](const Heap::Block& block) { release(block); });
    heap = {};
    heap.number = message.detail.findings.heap;
  }
  for (const u64 address : memory.freed) {
    if (const std::optional<Heap::Block> block = heap.take(address)) release(*block);
  }
  origins_by_node_.assign(message.record.call_tree.size(), kNone);
  for (const auto& [node, address, bytes] : memory.blocks) {
    if (const std::optional<Heap::Block> earlier = heap.take(address)) {
      has_missed_frees = true;
      release(*earlier);
    }
    const u32 origin = origin_of(message, node);
    if (origin == kNone) continue;
    heap.insert(address, {origin, is_profiled, bytes});
    origins[origin].bytes += is_profiled ? bytes : 0;
    origins[origin].blocks += is_profiled ? 1 : 0;
  }
  if (heap.size() <= kMaxBlocks) return;
  has_lost_blocks = true;
  heaps_ = {};
}

std::vector<u32> MemoryRecording::join(const Other& other, std::span<const u32> stacks) {
  const MemoryRecording& theirs = other.memory;
  for (u32 origin = 0; origin < theirs.origins.size(); ++origin) {
    const u32 here = theirs.origins[origin].blocks != 0 ? origin_here(other, origin) : kNone;
    if (here == kNone) continue;
    origins[here].bytes += theirs.origins[origin].bytes;
    origins[here].blocks += theirs.origins[origin].blocks;
  }
  std::vector<u32> uses;
  uses.reserve(theirs.page_uses.size());
  for (const PageUse& their_use : theirs.page_uses) {
    uses.push_back(stacks[their_use.stack] != kNone ? use_of(stacks[their_use.stack], their_use.address) : kNone);
    if (uses.back() == kNone) continue;
    PageUse& use = page_uses[uses.back()];
    use.region = their_use.region;
    use.accessed += their_use.accessed;
    use.written += their_use.written;
    use.instructions += their_use.instructions;
    for (const auto [origin, bytes] : their_use.holdings) offer(use.holdings, {origin_here(other, origin), bytes});
  }
  for (const auto& [build, found] : theirs.sharing) {
    if (other.build_here(build) == kNone) continue;
    Sharing& ours = sharing[other.build_here(build)];
    ours = {ours.instructions + found.instructions, ours.messages + found.messages,
            std::max(ours.stack_bytes, found.stack_bytes), std::max(ours.end_of_use, found.end_of_use),
            ours.has_outgrown_page || found.has_outgrown_page};
  }
  has_unmapped_pages |= theirs.has_unmapped_pages;
  has_lost_blocks |= theirs.has_lost_blocks;
  has_missed_frees |= theirs.has_missed_frees;
  return uses;
}

}  // namespace tally::profile
