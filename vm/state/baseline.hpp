// The page map that a heap was last saved to or restored from, and how the two have come to differ.
#pragma once

#include <unordered_map>
#include <vector>

#include "vm/state/page_map.hpp"

namespace tally::vm {

/// Running code needs the heap in one range of addresses, which cannot share its pages with a map. So that range is a
/// working copy. A small page of it is *changed* if it may be newer than the map's, and *stale* if the map's may be
/// newer. Saving copies only the changed ones. Restoring copies nothing: it makes small pages stale, and each is
/// brought in before its first use.
class Baseline {
 public:
  /// The working copy starts at `heap`, and is empty at first.
  explicit Baseline(u8* heap) : heap_(heap) {}

  /// New pages are zero.
  void resize(u64 pages);

  /// The range lies in one page, which is not stale.
  void note_change(u64 address, u64 bytes) {
    const u64 page = address / kPageBytes;
    const u64 first = address / kSmallPageBytes % kSmallPagesPerPage;
    const u64 last = (address + bytes - 1) / kSmallPageBytes % kSmallPagesPerPage;
    if (!pages_[page].is_unhashed) list_change(page);
    pages_[page].changed |= (2U << last) - (1U << first);
  }
  [[nodiscard]] std::span<const u32> changed_pages() const { return changed_pages_; }
  /// The changed pages that `hash` has to read.
  [[nodiscard]] std::span<const u32> unhashed_pages() const { return unhashed_pages_; }

  [[nodiscard]] bool is_stale(u64 page) const { return pages_[page].stale != 0; }
  [[nodiscard]] u64 stale_pages() const { return stale_pages_; }
  /// Whether bringing a page in may read from storage, and so may fail.
  [[nodiscard]] bool needs_storage() const { return map_.needs_storage(); }
  /// Whether the map has only zeros in this page.
  [[nodiscard]] bool is_zero(u64 page) const;
  /// The page is writable. `is_blank` says that it holds only zeros, which then need not be written.
  void bring_in(u64 page, bool is_blank);

  /// The changed pages are readable. Nothing is changed afterwards.
  const PageMap& save();
  /// The map has the working copy's size.
  void restore(const PageMap& map);
  /// What the hash of `save()` would be. It copies nothing. The unhashed pages are readable.
  u64 hash();

 private:
  struct Page {
    /// These two have a bit for each small page, and at most one of them is not zero.
    u16 changed = 0;
    u16 stale = 0;
    bool is_unhashed = false;
  };

  [[nodiscard]] std::span<u8, kSmallPageBytes> small_page(u64 index) const {
    return std::span<u8, kSmallPageBytes>(heap_ + index * kSmallPageBytes, kSmallPageBytes);
  }
  void list_change(u64 page);
  void make_stale(u64 page, u16 small_pages);
  void forget_changes();

  u8* heap_;
  /// It may be smaller than the working copy, and is never larger.
  PageMap map_;
  std::vector<Page> pages_;
  std::vector<u32> changed_pages_;
  std::vector<u32> unhashed_pages_;
  u64 stale_pages_ = 0;
  /// By page, what its changes added to the map's hash when they were last hashed; and the sum of those.
  std::unordered_map<u32, u64> corrections_;
  u64 correction_ = 0;
};

}  // namespace tally::vm
