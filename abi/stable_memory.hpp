// A canister's stable memory: sparse, with changes that can be counted, committed or undone.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "tally/basics.hpp"
#include "vm/cost_model.hpp"

namespace tally::abi {

/// Only small pages that were written take memory. A committed one never changes, so copies share it.
class StableMemory {
 public:
  using SmallPage = std::array<u8, vm::kSmallPageBytes>;

  /// The other side of a reversible commit.
  struct Patch {
    u64 pages = 0;
    std::vector<std::pair<u64, std::shared_ptr<SmallPage>>> small_pages{};
  };

  /// What an access was the first to do since the last commit or roll-back.
  struct FirstUses {
    u64 small_pages_written = 0;
    u64 pages_mapped = 0;
    u64 pages_written = 0;
  };

  StableMemory() = default;
  /// Pads the contents with zeros to whole pages.
  explicit StableMemory(ByteView contents);
  /// There must be no uncommitted changes.
  StableMemory(const StableMemory& other);
  StableMemory& operator=(const StableMemory& other) { return *this = StableMemory(other); }
  StableMemory(StableMemory&&) = default;
  StableMemory& operator=(StableMemory&&) = default;

  [[nodiscard]] u64 pages() const { return pages_; }
  [[nodiscard]] u64 size() const { return pages_ * vm::kPageBytes; }
  [[nodiscard]] bool contains(u64 offset, u64 bytes) const { return bytes <= size() && offset <= size() - bytes; }
  void grow(u64 pages) { pages_ += pages; }

  /// An access is noted before it is made, so that it can be charged and refused first. Ranges are in bounds and
  /// not empty.
  FirstUses note_read(u64 offset, u64 bytes);
  FirstUses note_write(u64 offset, u64 bytes);
  /// The size of the small pages that were noted.
  [[nodiscard]] u64 bytes_accessed() const { return small_pages_accessed_ * vm::kSmallPageBytes; }

  void read(u64 offset, std::span<u8> out) const;
  void write(u64 offset, ByteView data);

  /// As vm::Memory's functions of the same names.
  void commit();
  void roll_back();
  [[nodiscard]] Patch commit_reversibly();
  void swap(Patch& patch);
  [[nodiscard]] u64 hash() const;

 private:
  static constexpr u64 kSmallPagesPerPage = vm::kPageBytes / vm::kSmallPageBytes;
  static constexpr u64 kPagesPerTable = 1024;

  /// The masks have a bit for each small page.
  struct Marks {
    u16 accessed = 0;
    u16 written = 0;
    u16 copied = 0;
    bool mapped = false;
  };
  struct Page {
    std::array<std::shared_ptr<SmallPage>, kSmallPagesPerPage> small_pages;
    Marks marks;
  };
  using Table = std::array<std::unique_ptr<Page>, kPagesPerTable>;

  [[nodiscard]] Page* find(u64 page) const;
  Page& find_or_add(u64 page);
  Marks& marks(u64 page);
  void forget_marks();
  template <typename Visit>
  void for_each_page(Visit visit) const;

  u64 pages_ = 0;
  std::vector<std::unique_ptr<Table>> tables_;

  Patch undo_;
  std::vector<u64> marked_pages_;
  u64 small_pages_accessed_ = 0;
};

}  // namespace tally::abi
