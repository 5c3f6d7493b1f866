#include "vm/state/baseline.hpp"

#include <algorithm>
#include <cassert>

namespace tally::vm {

void Baseline::resize(u64 pages) {
  if (pages * kPageBytes < map_.size()) map_.resize(pages * kPageBytes);
  bool drops_changes = false;
  for (u64 page = pages; page < pages_.size(); ++page) {
    if (is_stale(page)) --stale_pages_;
    if (pages_[page].changed == 0) continue;
    drops_changes = true;
    if (const auto dropped = corrections_.extract(page)) correction_ -= dropped.mapped();
  }
  if (drops_changes) {
    const auto is_dropped = [pages](u32 page) { return page >= pages; };
    std::erase_if(changed_pages_, is_dropped);
    std::erase_if(unhashed_pages_, is_dropped);
  }
  // With room for every page in the lists, noting a change cannot fail in the middle of a commit.
  pages_.resize(pages);
  changed_pages_.reserve(pages_.capacity());
  unhashed_pages_.reserve(pages_.capacity());
}

void Baseline::list_change(u64 page) {
  assert(!is_stale(page));
  if (pages_[page].changed == 0) changed_pages_.push_back(page);
  unhashed_pages_.push_back(page);
  pages_[page].is_unhashed = true;
}

bool Baseline::is_zero(u64 page) const { return std::ranges::count(map_.leaves(page), nullptr) == kSmallPagesPerPage; }

void Baseline::bring_in(u64 page, bool is_blank) {
  assert(is_stale(page));
  const PageNode::Children& leaves = map_.leaves(page);
  for_each_small_page(page, pages_[page].stale, [&](u64 index, u64 place) {
    if (leaves[place]) {
      leaves[place]->read(index, small_page(index));
    } else if (!is_blank) {
      std::ranges::fill(small_page(index), 0);
    }
  });
  pages_[page].stale = 0;
  --stale_pages_;
}

void Baseline::forget_changes() {
  for (const u32 page : changed_pages_) {
    pages_[page].changed = 0;
    pages_[page].is_unhashed = false;
  }
  changed_pages_.clear();
  unhashed_pages_.clear();
  // Clearing it would take time for each bucket that it has ever needed.
  corrections_ = std::unordered_map<u32, u64>();
  correction_ = 0;
}

const PageMap& Baseline::save() {
  std::ranges::sort(changed_pages_);
  std::vector<PageMap::Change> changes;
  for (const u32 page : changed_pages_) {
    const PageNode::Children& leaves = map_.leaves(page);
    for_each_small_page(page, pages_[page].changed, [&](u64 index, u64 place) {
      if (PageNode::holds(leaves[place].get(), index, small_page(index))) return;
      auto copy = std::make_shared_for_overwrite<SmallPage>();
      std::ranges::copy(small_page(index), copy->begin());
      changes.push_back({index, std::move(copy)});
    });
  }
  map_.resize(pages_.size() * kPageBytes);
  map_.replace(changes);
  forget_changes();
  return map_;
}

void Baseline::make_stale(u64 page, u16 small_pages) {
  if (!is_stale(page)) ++stale_pages_;
  pages_[page].stale |= small_pages;
}

void Baseline::restore(const PageMap& map) {
  assert(map.size() == pages_.size() * kPageBytes);
  for (const u32 page : changed_pages_) make_stale(page, pages_[page].changed);
  forget_changes();
  map_.compare(map, [&](u64 first, u64 end) {
    // The range is that of one node: a single small page, or else whole pages.
    constexpr u16 kWholePage = 0xffff;
    const u16 small_pages = end - first == 1 ? 1U << first % kSmallPagesPerPage : kWholePage;
    const u64 end_page = std::min<u64>((end - 1) / kSmallPagesPerPage + 1, pages_.size());
    for (u64 page = first / kSmallPagesPerPage; page < end_page; ++page) make_stale(page, small_pages);
  });
  map_ = map;
}

/// A hash is a sum over small pages. So the working copy's is the map's, plus a correction for each changed page: its
/// new hashes less its old ones. A correction is kept until its page changes again.
u64 Baseline::hash() {
  while (!unhashed_pages_.empty()) {
    const u32 page = unhashed_pages_.back();
    const PageNode::Children& leaves = map_.leaves(page);
    u64 correction = 0;
    for_each_small_page(page, pages_[page].changed, [&](u64 index, u64 place) {
      correction += hash_of_small_page(index, small_page(index));
      if (leaves[place]) correction -= leaves[place]->hash;
    });
    u64& known = corrections_[page];
    correction_ += correction - known;
    known = correction;
    pages_[page].is_unhashed = false;
    unhashed_pages_.pop_back();
  }
  return map_.hash() + correction_;
}

}  // namespace tally::vm
