// What a memory asks of the host's pages: their protection, and huge pages where it is filling up.
#include <algorithm>
#include <cassert>

#include "vm/state/memory.hpp"

namespace tally::vm {
namespace {

using layout::kChunksPerPage;

constexpr u64 kPagesPerHugePage = Mapping::kHugePageBytes / kPageBytes;

}  // namespace

/// The most that code may do with the page without the memory missing something that it watches for.
Memory::Level Memory::allowed_level(const Page& page) const {
  if (watch_.loads && !page.is_accessed) return Level::closed;
  if (watch_.stores && !page.is_wholly_logged) return Level::readable;
  return Level::writable;
}

void Memory::open_all() {
  if (protection_.is_all_writable()) return;
  watch_ = {};
  protection_.open_all();
  for (u64 page = 0; page < pages_.size() && hides_pages(); ++page) {
    if (baseline_.is_stale(page)) copy_in(page);
  }
}

/// If the process can spare no more protected ranges, this gives up on protection and opens every page.
void Memory::set_levels(u64 first, u64 end, Level level) {
  if (protection_.set(first, end, level)) return;
  watch_ = {};
  open_all();
}

void Memory::open(u64 first, u64 end, Level level) {
  while (first < end && !protection_.is_all_writable()) {
    u64 run_end = first;
    while (run_end < end && protection_.level(run_end) < level) ++run_end;
    if (run_end != first) set_levels(first, run_end, level);
    first = run_end + 1;
  }
}

u64 Memory::pages_to_protect(Watch watch) const {
  const u64 exposed = protection_.count(Level::writable) + (watch.loads ? protection_.count(Level::readable) : 0);
  return exposed - std::min<u64>(exposed, accessed_pages_.size());
}

/// Lowers each page to the level that the watch allows it. The pages that this execution has used already stay open as
/// far as the memory has heard of them.
void Memory::start_watch(Watch watch) {
  assert(watch.stores);
  watch_ = watch;
  // A page that is about to become read-only must not have states that let a store through.
  for (const u32 page : accessed_pages_) {
    if (!pages_[page].is_written || pages_[page].is_wholly_logged) continue;
    i8* const first = states() + page * kChunksPerPage;
    std::replace(first - 1, first + kChunksPerPage, i8{layout::kWritable}, i8{layout::kLogged});
  }
  for (u64 first = 0; first < pages_.size() && is_watching(); ++first) {
    const Level level = allowed_level(pages_[first]);
    if (protection_.level(first) <= level) continue;
    // One call of the kernel lowers a whole run, and passes over the pages in it that are at the level already.
    u64 last = first;
    u64 page = first + 1;
    for (; page < pages_.size(); ++page) {
      if (allowed_level(pages_[page]) != level || protection_.level(page) < level) break;
      if (protection_.level(page) > level) last = page;
    }
    set_levels(first, last + 1, level);
    first = page - 1;
  }
}

/// Whether the pages before this one are densely used, as they are beneath the frontier of an allocator.
bool Memory::is_filling_up(u64 page) const {
  if (page < 2 * kPagesPerHugePage || protection_.level(page - 1) == Level::closed) return false;
  const auto before = std::span(pages_).subspan(page - kPagesPerHugePage, kPagesPerHugePage);
  if (!std::ranges::all_of(before, [](const Page& other) { return other.is_used; })) return false;
  u64 filled = 0;
  for (u64 address = (page - 1) * kPageBytes; address < page * kPageBytes; address += kSmallPageBytes) {
    filled += std::any_of(base_ + address, base_ + address + kSmallPageBytes, [](u8 byte) { return byte != 0; });
  }
  return filled >= kPageBytes / kSmallPageBytes / 4;
}

/// The kernel hands out one huge page several times faster than its 512 small ones, but only for a range that is
/// writable as a whole. So the range is opened for a moment, even where it lies past the memory's end.
void Memory::prepare_huge_page(u64 address) {
  assert(address % Mapping::kHugePageBytes == 0);
  const u64 first = address / kPageBytes;
  const u64 end = std::min<u64>(first + kPagesPerHugePage, pages_.size());
  const auto is_used = [](const Page& page) { return page.is_used; };
  if (PageProtection::is_budget_scarce() || std::any_of(&pages_[first], pages_.data() + end, is_used)) return;

  const u64 offset = layout::kHeaderBytes + address;
  if (reservation_.try_protect(offset, Mapping::kHugePageBytes, Mapping::Access::read_write)) {
    reservation_.prefer_huge_pages(offset, Mapping::kHugePageBytes);
    reservation_.populate(offset, Mapping::kHugePageBytes);
  }
  if (!protection_.reapply(first, first + kPagesPerHugePage)) {
    watch_ = {};
    open_all();
  }
}

}  // namespace tally::vm
