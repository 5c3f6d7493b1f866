// The blocks that are live in each canister's heap, as far as their allocation has been seen.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/profile/model.hpp"
#include "vm/support/address_map.hpp"

namespace tally::profile {

/// Some bytes of one page that one origin allocated.
struct Holding {
  u32 origin = 0;
  u64 bytes = 0;
};

class Heap {
 public:
  struct Block {
    /// A position among the origins: the stack that allocated it.
    u32 origin = 0;
    /// Whether the call that allocated it is in the profile.
    bool is_profiled = false;
    u64 bytes = 0;
  };

  /// As ExecutionState::heap_number.
  u64 number = 0;

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The address must be free.
  void insert(u64 address, const Block& block);
  std::optional<Block> take(u64 address);
  /// One for each origin.
  [[nodiscard]] std::vector<Holding> holdings(u64 page) const;
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [position, page] : pages_) page.blocks.for_each([&](u64, const Block& block) { visit(block); });
  }

 private:
  struct Page {
    /// Those that start in it.
    vm::AddressMap<Block> blocks;
    /// The address of the last block that reached into it from an earlier page, or 0. That block may be gone.
    u64 reached_from = 0;
  };

  std::unordered_map<u64, Page> pages_;
  std::size_t size_ = 0;
};

/// A server's canisters come and go without a word, so the heaps that have long been idle are forgotten.
class Heaps {
 public:
  /// A source and a canister.
  using Key = std::pair<u64, Principal>;

  /// Null unless that canister's heap is known, and has that number.
  [[nodiscard]] const Heap* find(const Key& key, u64 number) const;
  /// An empty one if it is new. `new_blocks` is how many the caller is about to add.
  Heap& use(const Key& key, std::size_t new_blocks);

 private:
  std::map<Key, Heap> recent_;
  std::map<Key, Heap> older_;
  /// Since the recent ones last became the older ones.
  std::size_t added_blocks_ = 0;
};

}  // namespace tally::profile
