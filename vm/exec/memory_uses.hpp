// Which pages a profiled execution pays for, and which blocks of the heap it allocates and frees.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "vm/body/allocator.hpp"
#include "vm/support/address_map.hpp"

namespace tally::vm {

class Memory;

/// What one access is charged for the pages of a range.
struct PageCharge {
  u64 address = 0;
  u64 bytes = 0;
  /// Whether the memory is the one that the host keeps.
  bool is_hosts = false;
  u64 instructions = 0;
  /// How many of the pages it is the first to access, and the first to write.
  u64 accessed = 0;
  u64 written = 0;
};

/// What MemoryUses has found out about one execution. A `node` is a position among ExecutionProfile::nodes.
struct MemoryProfile {
  /// The node is that of the allocator's function.
  struct Block {
    u32 node = 0;
    u64 address = 0;
    u64 bytes = 0;
  };
  /// One access's charge for one page.
  struct Page {
    u32 node = 0;
    bool is_hosts = false;
    bool is_accessed = false;
    bool is_written = false;
    /// The access's first byte in the page.
    u64 address = 0;
    u64 instructions = 0;
    /// Of the blocks that the execution allocated, the one that took most of the page, with only its bytes there.
    Block largest{};
  };

  /// In the order of the charges.
  std::vector<Page> pages;
  /// Those that it allocated and did not free, in no particular order.
  std::vector<Block> blocks;
  /// The addresses of the earlier blocks that it freed.
  std::vector<u64> freed;
  /// Whether there were too many blocks to follow, or no memory for them. `blocks` and `freed` are then empty.
  bool has_lost_blocks = false;
  /// Whether a block came at the address of one that had not been freed, as far as could be seen.
  bool has_missed_free = false;
};

/// It knows a node by where the node's position will be, once the execution has ended.
class MemoryUses {
 public:
  static constexpr std::size_t kMostBlocks = 8'000'000;

  void add_pages(const u32* node, const PageCharge& charge, u64 price_of_write) noexcept;
  /// `values` are those that AllocatorFunction::Reported lists.
  void add_call(const u32* node, AllocatorFunction::Kind kind, std::span<const u64> values,
                const Memory& memory) noexcept;
  /// Ends the execution.
  [[nodiscard]] MemoryProfile take();

 private:
  struct Block {
    const u32* node = nullptr;
    u64 bytes = 0;
  };

  void allocate(const u32* node, u64 address, u64 bytes, const Memory& memory);
  void free(u64 address);

  MemoryProfile found_;
  /// One for each of `found_.pages`.
  std::vector<const u32*> page_nodes_;
  /// For the heap and for the host's memory, by page: whether it has been charged as accessed, and as written.
  struct Charged {
    bool is_accessed : 1 = false;
    bool is_written : 1 = false;
  };
  std::array<std::vector<Charged>, 2> charged_;

  AddressMap<Block> blocks_;
  u64 block_bytes_ = 0;
  /// By page, and the pages for which it is set.
  std::vector<Block> largest_;
  std::vector<u32> pages_with_blocks_;
  u64 pages_looked_at_ = 0;
};

}  // namespace tally::vm
