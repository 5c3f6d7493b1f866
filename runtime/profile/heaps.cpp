#include "runtime/profile/heaps.hpp"

#include <algorithm>

#include "vm/metering/cost_model.hpp"

namespace tally::profile {
namespace {

/// A heap is forgotten only once so many others have been used, or have got so many blocks, since it last was.
constexpr std::size_t kRecentHeaps = 10'000;
constexpr std::size_t kRecentBlocks = 16'000'000;

}  // namespace

void Heap::insert(u64 address, const Block& block) {
  const u64 first = address / vm::kPageBytes;
  pages_[first].blocks.insert(address, block);
  ++size_;
  for (u64 page = first + 1; page * vm::kPageBytes < address + block.bytes; ++page) pages_[page].reached_from = address;
}

std::optional<Heap::Block> Heap::take(u64 address) {
  const auto page = pages_.find(address / vm::kPageBytes);
  const std::optional<Block> block = page != pages_.end() ? page->second.blocks.take(address) : std::nullopt;
  if (block) --size_;
  return block;
}

std::vector<Holding> Heap::holdings(u64 page) const {
  const auto found = pages_.find(page);
  if (found == pages_.end()) return {};
  std::map<u32, u64> by_origin;
  const auto add = [&](u64 address, const Block& block) {
    const u64 start = std::max(address, page * vm::kPageBytes);
    const u64 end = std::min(address + block.bytes, (page + 1) * vm::kPageBytes);
    if (start < end) by_origin[block.origin] += end - start;
  };
  found->second.blocks.for_each(add);
  if (const u64 address = found->second.reached_from; address != 0) {
    if (const Block* block = pages_.at(address / vm::kPageBytes).blocks.find(address)) add(address, *block);
  }
  std::vector<Holding> all;
  all.reserve(by_origin.size());
  for (const auto& [origin, bytes] : by_origin) all.push_back({origin, bytes});
  return all;
}

const Heap* Heaps::find(const Key& key, u64 number) const {
  for (const auto* heaps : {&recent_, &older_}) {
    if (const auto found = heaps->find(key); found != heaps->end() && found->second.number == number)
      return &found->second;
  }
  return nullptr;
}

Heap& Heaps::use(const Key& key, std::size_t new_blocks) {
  auto used = recent_.extract(key);
  if (used.empty()) used = older_.extract(key);
  added_blocks_ += new_blocks;
  if (recent_.size() >= kRecentHeaps || added_blocks_ >= kRecentBlocks) {
    older_ = std::exchange(recent_, {});
    added_blocks_ = 0;
  }
  return used.empty() ? recent_[key] : recent_.insert(std::move(used)).position->second;
}

}  // namespace tally::profile
