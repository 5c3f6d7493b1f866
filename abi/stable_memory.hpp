// A canister's stable memory: sparse, with changes that can be counted, committed or undone.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "tally/basics.hpp"
#include "vm/state/page_map.hpp"

namespace tally::abi {

/// Its contents are a page map, overlaid with a table of the pages that have been used since that was restored. The two
/// share their small pages. A message's first write to a small page replaces it with a copy and keeps the old one,
/// unless the write is short and nobody shares the small page: then it changes in place, and only the chunks that are
/// overwritten are kept.
class StableMemory {
 public:
  using SmallPage = vm::SmallPage;

  static constexpr u64 kChunkBytes = 256;
  struct Chunk {
    u64 offset;
    std::array<u8, kChunkBytes> contents;
  };

  /// What `swap` exchanges with the memory to undo a commit, or to redo it: a size, whole small pages, and chunks of
  /// other small pages.
  struct Patch {
    u64 pages = 0;
    std::vector<std::pair<u64, std::shared_ptr<SmallPage>>> small_pages{};
    std::vector<Chunk> chunks{};
  };

  /// What an access was the first to do since the last commit or roll-back.
  struct FirstUses {
    u64 small_pages_written = 0;
    u64 pages_mapped = 0;
    u64 pages_written = 0;
  };

  StableMemory() = default;
  explicit StableMemory(vm::PageMap image);
  /// Pads the contents with zeros to whole pages.
  explicit StableMemory(ByteView contents);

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

  // The fast paths, for any range. They give its bytes if it lies in one small page and is not empty, and if earlier
  // accesses have left nothing to note or to keep for it. Otherwise they give null.

  [[nodiscard]] const u8* readable(u64 offset, u64 bytes) const {
    const Page* page = find(offset / vm::kPageBytes);
    if (page == nullptr || !is_in_one_small_page(offset, bytes)) return nullptr;
    const u64 index = small_page_in_page(offset);
    if (!page->marks.mapped || (page->marks.accessed >> index & 1) == 0) return nullptr;
    const SmallPage* small = page->small_pages[index].get();
    return (small != nullptr ? small : &vm::kZeroPage)->data() + offset % vm::kSmallPageBytes;
  }
  [[nodiscard]] u8* writable(u64 offset, u64 bytes) {
    const Page* page = find(offset / vm::kPageBytes);
    if (page == nullptr || !is_in_one_small_page(offset, bytes)) return nullptr;
    const u64 index = small_page_in_page(offset);
    if ((chunk_mask(offset, bytes) & ~page->marks.undoable[index]) != 0) return nullptr;
    return page->small_pages[index]->data() + offset % vm::kSmallPageBytes;
  }

  /// As vm::Memory's functions of the same names.
  void commit();
  void roll_back();
  [[nodiscard]] Patch commit_reversibly();
  void swap(Patch& patch);
  [[nodiscard]] const vm::PageMap& save();
  [[nodiscard]] u64 hash();

 private:
  static constexpr u64 kSmallPagesPerPage = vm::kSmallPagesPerPage;
  static constexpr u64 kPagesPerTable = 1024;

  /// What has been done to one page since the last commit or roll-back.
  struct Marks {
    /// `accessed` and `written` have a bit for each small page.
    u16 accessed = 0;
    u16 written = 0;
    /// Whether the page has been counted in FirstUses::pages_mapped.
    bool mapped = false;
    /// By small page, a bit for each chunk whose committed contents `undo_` has.
    std::array<u16, kSmallPagesPerPage> undoable{};
  };
  struct Page {
    Marks marks;
    /// A bit for each small page that may differ from the map's.
    u16 changed = 0;
    std::array<std::shared_ptr<SmallPage>, kSmallPagesPerPage> small_pages;
  };
  using Table = std::array<std::unique_ptr<Page>, kPagesPerTable>;

  static u64 small_page_in_page(u64 offset) { return offset % vm::kPageBytes / vm::kSmallPageBytes; }
  static bool is_in_one_small_page(u64 offset, u64 bytes) {
    return bytes != 0 && bytes <= vm::kSmallPageBytes - offset % vm::kSmallPageBytes;
  }
  /// A bit for each of the 16 units that a range touches, within the block that they make up.
  template <u64 kUnit>
  static u16 mask_of(u64 offset, u64 bytes) {
    return (2U << (offset + bytes - 1) / kUnit % 16) - (1U << offset / kUnit % 16);
  }
  static_assert(kSmallPagesPerPage == 16 && vm::kSmallPageBytes / kChunkBytes == 16);
  static u16 small_page_mask(u64 offset, u64 bytes) { return mask_of<vm::kSmallPageBytes>(offset, bytes); }
  static u16 chunk_mask(u64 offset, u64 bytes) { return mask_of<kChunkBytes>(offset, bytes); }

  [[nodiscard]] Page* find(u64 page) const {
    const u64 table = page / kPagesPerTable;
    return table < tables_.size() && tables_[table] ? (*tables_[table])[page % kPagesPerTable].get() : nullptr;
  }
  Page& find_or_add(u64 page);
  Marks& marks(u64 page);
  void make_undoable(Page& page, u64 offset, u64 bytes);
  void forget_marks();
  void exchange(Patch& patch);
  void note_change(u64 page, u16 small_pages);
  void note_writes();

  u64 pages_ = 0;
  vm::PageMap map_;
  std::vector<u64> changed_pages_;
  std::vector<std::unique_ptr<Table>> tables_;

  Patch undo_;
  std::vector<u64> marked_pages_;
  u64 small_pages_accessed_ = 0;
};

}  // namespace tally::abi
