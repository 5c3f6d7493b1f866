#include "vm/state/page_protection.hpp"

#include <algorithm>
#include <atomic>
#include <cassert>

namespace tally::vm {
namespace {

using Level = PageProtection::Level;

std::atomic<i64> budget = PageProtection::kDefaultBudget;
std::atomic<i64> ranges_in_use = 0;

Mapping::Access access_of(Level level) {
  switch (level) {
    case Level::closed: return Mapping::Access::none;
    case Level::readable: return Mapping::Access::read;
    case Level::writable: break;
  }
  return Mapping::Access::read_write;
}

}  // namespace

void PageProtection::set_budget(i64 ranges) { budget = ranges; }

bool PageProtection::is_budget_scarce() { return ranges_in_use > budget / 4; }

PageProtection::~PageProtection() { add_boundaries(-boundaries_); }

/// Counts the boundaries inside the range and at its two ends.
i64 PageProtection::boundaries_around(u64 first, u64 end) const {
  i64 count = 0;
  for (u64 page = std::max<u64>(first, 1); page <= end && page < levels_.size(); ++page) {
    count += levels_[page - 1] != levels_[page] ? 1 : 0;
  }
  return count;
}

void PageProtection::add_boundaries(i64 change) {
  if (change == 0) return;
  boundaries_ += change;
  ranges_in_use += change;
  assert(boundaries_ >= 0);
}

void PageProtection::record(u64 first, u64 end, Level level) {
  const i64 before = boundaries_around(first, end);
  for (u64 page = first; page < end; ++page) {
    --counts_[static_cast<u8>(levels_[page])];
    levels_[page] = level;
  }
  counts_[static_cast<u8>(level)] += end - first;
  add_boundaries(boundaries_around(first, end) - before);
}

bool PageProtection::set(u64 first, u64 end, Level level) {
  assert(first < end && end <= levels_.size());
  const i64 before = boundaries_;
  if (!reservation_.try_protect(offset_ + first * kPageBytes, (end - first) * kPageBytes, access_of(level))) {
    // The kernel may have changed a part of the range, so `open_all` must not take it to be open.
    record(first, end, Level::closed);
    return false;
  }
  record(first, end, level);
  return boundaries_ <= before || ranges_in_use <= budget;
}

bool PageProtection::reapply(u64 first, u64 end) {
  const u64 inside_end = std::min<u64>(end, levels_.size());
  reservation_.protect(offset_ + inside_end * kPageBytes, (end - inside_end) * kPageBytes, Mapping::Access::none);
  while (first < inside_end) {
    u64 run_end = first + 1;
    while (run_end < inside_end && levels_[run_end] == levels_[first]) ++run_end;
    if (!set(first, run_end, levels_[first])) return false;
    first = run_end;
  }
  return true;
}

void PageProtection::open_all() {
  if (is_all_writable()) return;
  reservation_.protect(offset_, levels_.size() * kPageBytes, Mapping::Access::read_write);
  record(0, levels_.size(), Level::writable);
}

void PageProtection::resize(u64 pages) {
  const u64 old_pages = levels_.size();
  if (pages >= old_pages) {
    levels_.resize(pages, Level::closed);
    counts_[static_cast<u8>(Level::closed)] += pages - old_pages;
    add_boundaries(boundaries_around(old_pages, old_pages));
    return;
  }
  const u64 from = offset_ + pages * kPageBytes;
  const u64 bytes = (old_pages - pages) * kPageBytes;
  reservation_.discard(from, bytes);
  reservation_.protect(from, bytes, Mapping::Access::none);
  record(pages, old_pages, Level::closed);
  add_boundaries(-boundaries_around(pages, pages));
  counts_[static_cast<u8>(Level::closed)] -= old_pages - pages;
  levels_.resize(pages);
}

}  // namespace tally::vm
