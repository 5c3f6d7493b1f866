#include "vm/exec/memory_uses.hpp"

#include <cstring>
#include <new>

#include "vm/state/memory.hpp"

namespace tally::vm {
namespace {

/// Allocating a block costs a canister the same whatever its size, so the work for its further pages needs a bound.
constexpr u64 kMostPagesLookedAt = 1 << 24;

}  // namespace

/// A range may hold pages that were paid for earlier. Those have been through here, so the rest are the ones charged.
void MemoryUses::add_pages(const u32* node, const PageCharge& charge, u64 price_of_write) noexcept try {
  std::vector<Charged>& charged = charged_[charge.is_hosts ? 1 : 0];
  const u64 first = charge.address / kPageBytes;
  const u64 last = (charge.address + charge.bytes - 1) / kPageBytes;
  if (last >= charged.size()) charged.resize(last + 1);
  const u64 for_accesses = charge.instructions - charge.written * price_of_write;
  // A cost model may charge by smaller pages, and count none of these. All of that goes to the first.
  const bool is_by_page = charge.accessed != 0 || charge.written != 0;
  for (u64 page = first; page <= (is_by_page ? last : first); ++page) {
    MemoryProfile::Page use{.is_hosts = charge.is_hosts,
                            .is_accessed = charge.accessed != 0 && !charged[page].is_accessed,
                            .is_written = charge.written != 0 && !charged[page].is_written,
                            .address = std::max(charge.address, page * kPageBytes),
                            .instructions = is_by_page ? 0 : charge.instructions};
    if (is_by_page && !use.is_accessed && !use.is_written) continue;
    if (use.is_accessed) use.instructions += for_accesses / charge.accessed;
    if (use.is_written) use.instructions += price_of_write;
    page_nodes_.resize(found_.pages.size() + 1);
    page_nodes_.back() = node;
    found_.pages.push_back(use);
    charged[page].is_accessed |= use.is_accessed;
    charged[page].is_written |= use.is_written;
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  // The call tree has the charge all the same, and only the map of the pages lacks it.
}

void MemoryUses::add_call(const u32* node, AllocatorFunction::Kind kind, std::span<const u64> values,
                          const Memory& memory) noexcept try {
  using Kind = AllocatorFunction::Kind;
  if (found_.has_lost_blocks) return;
  const u64 first = values[AllocatorFunction::kFirst];
  const u64 size = values[AllocatorFunction::kSize];
  const u64 result = values[AllocatorFunction::kResult];
  switch (kind) {
    case Kind::allocate: return allocate(node, result, size, memory);
    case Kind::allocate_array: return allocate(node, result, first * size, memory);
    case Kind::free: return free(first);
    case Kind::reallocate:
      if (result != 0 || size == 0) free(first);
      return allocate(node, result, size, memory);
    case Kind::allocate_into: break;
  }
  // Only a page that the canister has just written is sure to be open.
  const u64 width = memory.limits().is64 ? sizeof(u64) : sizeof(u32);
  if (result != 0 || !memory.contains(first, width) || !memory.is_written(first) ||
      !memory.is_written(first + width - 1))
    return;
  u64 address = 0;
  std::memcpy(&address, memory.base() + first, width);
  allocate(node, address, size, memory);
} catch (const std::bad_alloc&) {
  found_.has_lost_blocks = true;
}

void MemoryUses::allocate(const u32* node, u64 address, u64 bytes, const Memory& memory) {
  if (address == 0 || bytes == 0 || !memory.contains(address, bytes)) return;
  if (const std::optional<Block> earlier = blocks_.take(address)) {
    found_.has_missed_free = true;
    block_bytes_ -= earlier->bytes;
  }
  blocks_.insert(address, {node, bytes});
  block_bytes_ += bytes;
  // Blocks that are more than the memory holds are not an allocator's.
  if (blocks_.size() > kMostBlocks || block_bytes_ > memory.size()) found_.has_lost_blocks = true;

  const u64 first = address / kPageBytes;
  const u64 last = pages_looked_at_ < kMostPagesLookedAt ? (address + bytes - 1) / kPageBytes : first;
  pages_looked_at_ += last - first;
  if (last >= largest_.size()) largest_.resize(last + 1);
  for (u64 page = first; page <= last; ++page) {
    const u64 in_page = std::min(address + bytes, (page + 1) * kPageBytes) - std::max(address, page * kPageBytes);
    if (in_page <= largest_[page].bytes) continue;
    if (largest_[page].bytes == 0) pages_with_blocks_.push_back(page);
    largest_[page] = {node, in_page};
  }
}

void MemoryUses::free(u64 address) {
  if (address == 0) return;
  if (const std::optional<Block> block = blocks_.take(address)) {
    block_bytes_ -= block->bytes;
    return;
  }
  found_.freed.push_back(address);
  if (found_.freed.size() > kMostBlocks) found_.has_lost_blocks = true;
}

MemoryProfile MemoryUses::take() {
  MemoryProfile found = std::exchange(found_, {});
  for (std::size_t i = 0; i < found.pages.size(); ++i) {
    MemoryProfile::Page& use = found.pages[i];
    const u64 page = use.address / kPageBytes;
    use.node = *page_nodes_[i];
    charged_[use.is_hosts ? 1 : 0][page] = {};
    if (!use.is_hosts && page < largest_.size() && largest_[page].bytes != 0)
      use.largest = {.node = *largest_[page].node, .bytes = largest_[page].bytes};
  }
  page_nodes_.clear();
  for (const u32 page : pages_with_blocks_) largest_[page] = {};
  pages_with_blocks_.clear();
  pages_looked_at_ = 0;
  block_bytes_ = 0;

  if (blocks_.size() == 0 && !found.has_lost_blocks) return found;
  const AddressMap<Block> blocks = std::exchange(blocks_, {});
  if (found.has_lost_blocks) {
    found.freed = {};
    return found;
  }
  found.blocks.reserve(blocks.size());
  blocks.for_each([&](u64 address, const Block& block) {
    found.blocks.push_back({*block.node, address, block.bytes});
  });
  return found;
}

}  // namespace tally::vm
