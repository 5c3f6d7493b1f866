#include "vm/state/undo_log.hpp"

#include <cassert>
#include <cstring>
#include <mutex>

#include "vm/support/platform.hpp"

namespace tally::vm {
namespace {

constexpr std::size_t kOwnBlockBytes = 4096;
constexpr std::size_t kBlockBytes = Mapping::kHugePageBytes;
/// A whole page is seldom read back, and should not push the canister's own data out of the caches.
constexpr std::size_t kLeastBytesPastCaches = 16 << 10;
constexpr std::size_t kPooledBlocks = 64;
/// A list with room for more runs than this is given back after a message that needed far fewer.
constexpr std::size_t kRunsAlwaysKept = 1024;

class BlockPool {
 public:
  BlockPool() { blocks_.reserve(kPooledBlocks); }

  Mapping take() {
    {
      const std::lock_guard lock(mutex_);
      if (!blocks_.empty()) {
        Mapping block = std::move(blocks_.back());
        blocks_.pop_back();
        return block;
      }
    }
    Mapping block(kBlockBytes, Mapping::kHugePageBytes);
    block.protect(0, kBlockBytes, Mapping::Access::read_write);
    block.prefer_huge_pages(0, kBlockBytes);
    return block;
  }

  /// Takes as many of the blocks as it has room for.
  void give(std::vector<Mapping>& blocks) {
    const std::lock_guard lock(mutex_);
    while (!blocks.empty() && blocks_.size() < kPooledBlocks) {
      blocks_.push_back(std::move(blocks.back()));
      blocks.pop_back();
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Mapping> blocks_;
};

/// It is never destroyed, since an embedder's static object may hold a memory that outlives it.
BlockPool& pool() {
  static auto* const the_pool = new BlockPool;
  return *the_pool;
}

}  // namespace

void UndoLog::make_room(u32 bytes) {
  assert(bytes <= kBlockBytes);
  if (free_ == nullptr && bytes <= kOwnBlockBytes) {
    if (!own_block_) own_block_ = std::make_unique_for_overwrite<u8[]>(kOwnBlockBytes);
    free_ = own_block_.get();
    block_end_ = free_ + kOwnBlockBytes;
    return;
  }
  borrowed_blocks_.push_back(pool().take());
  free_ = borrowed_blocks_.back().data();
  block_end_ = free_ + kBlockBytes;
}

void UndoLog::add(u64 address, u32 bytes, const u8* contents) {
  if (contents != nullptr && block_end_ - free_ < bytes) make_room(bytes);
  // Filled in place: a copy from the stack would wait for the three stores that made it.
  Run& run = runs_.emplace_back();
  run.address = address;
  run.bytes = bytes;
  if (contents == nullptr) return;
  run.contents = free_;
  if (bytes >= kLeastBytesPastCaches) {
    platform::copy_past_caches(free_, contents, bytes);
  } else {
    std::memcpy(free_, contents, bytes);
  }
  free_ += bytes;
}

void UndoLog::clear() {
  if (runs_.capacity() > kRunsAlwaysKept + 8 * runs_.size()) runs_ = std::vector<Run>();
  runs_.clear();
  free_ = nullptr;
  block_end_ = nullptr;
  if (borrowed_blocks_.empty()) return;
  pool().give(borrowed_blocks_);
  borrowed_blocks_.clear();
}

}  // namespace tally::vm
