// A memory's size, and what it knows of the accesses since the last commit.
// vm/state/memory_watch.cpp has its protection and its host pages, vm/state/memory_history.cpp its commits, and
// vm/state/memory_images.cpp its copies.
#include "vm/state/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cassert>
#include <cstring>

#include "vm/support/platform.hpp"

namespace tally::vm {
namespace {

using layout::kChunkBytes;
using layout::kChunkShift;
using layout::kChunksPerPage;
using layout::kLineBytes;

constexpr u64 kChunksPerSmallPage = kSmallPageBytes / kChunkBytes;

/// A message with fewer runs in its undo log keeps coming back to its stack and its few objects.
constexpr u64 kShortMessageRuns = 256;

constexpr bool ends_page(u64 chunk) { return chunk % kChunksPerPage == kChunksPerPage - 1; }

u64 max_bytes_of(const Limits& limits) {
  const u64 most_pages = (limits.is64 ? limits::kMemoryBytes64 : limits::kMemoryBytes32) / kPageBytes;
  if (limits.minimum > most_pages) {
    throw Error(fmt::format("the memory starts with {} pages, and the limit is {}", limits.minimum, most_pages));
  }
  return std::min(limits.maximum.value_or(most_pages), most_pages) * kPageBytes;
}

/// Only the JIT's code relies on every 32-bit address lying in the reservation. The interpreters test each access, and
/// some arm64 kernels give a process only 512 GiB of addresses.
u64 reserved_bytes_of(const Limits& limits) {
  const u64 reach = kHasJit && !limits.is64 ? limits::kMemoryBytes32 : max_bytes_of(limits);
  return layout::kHeaderBytes + reach + layout::kGuardBytes;
}

u64 whole_host_pages(u64 bytes) { return (bytes + platform::page_bytes() - 1) & -platform::page_bytes(); }

bool is_data_limited() {
  rlimit limit{};
  return getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

Memory::Memory(const Limits& limits, bool has_undo_log, bool hears_of_loads)
    : limits_(limits),
      max_bytes_(max_bytes_of(limits)),
      has_undo_log_(has_undo_log),
      hears_of_loads_(hears_of_loads),
      reservation_(reserved_bytes_of(limits), Mapping::kHugePageBytes),
      base_(reservation_.data() + layout::kHeaderBytes),
      committed_size_(limits.minimum * kPageBytes),
      protection_(reservation_, layout::kHeaderBytes),
      baseline_(base_) {
  open_header();
  // Such a memory may never hear of a write, so it cannot choose where huge pages are worth their room.
  if (!has_undo_log) reservation_.prefer_huge_pages(layout::kHeaderBytes, max_bytes_);
  resize(committed_size_);
}

/// A limit on the process's data counts each writable page, even one that is never touched, and nearly all of the
/// header is states that stay zero. So under such a limit they are read-only until the memory grows to them. Otherwise
/// the header is left in one piece, since a process may have only so many mappings.
void Memory::open_header() {
  const u64 tail_bytes = whole_host_pages(-layout::kEngineScratch);
  const u64 states_bytes = layout::kHeaderBytes - tail_bytes;
  if (!is_data_limited()) {
    reservation_.protect(0, layout::kHeaderBytes, Mapping::Access::read_write);
    writable_states_end_ = states_bytes;
    return;
  }
  reservation_.protect(0, states_bytes, Mapping::Access::read);
  reservation_.protect(states_bytes, tail_bytes, Mapping::Access::read_write);
}

void Memory::open_states(u64 pages) {
  const u64 end = whole_host_pages(layout::kHeaderBytes + layout::kChunkStates + pages * kChunksPerPage);
  if (end <= writable_states_end_) return;
  reservation_.protect(writable_states_end_, end - writable_states_end_, Mapping::Access::read_write);
  writable_states_end_ = end;
}

void Memory::expect_to_fit(u64 bytes, u64 max_bytes) {
  if (bytes > max_bytes)
    throw Error(fmt::format("a memory of {} bytes does not fit in one of at most {}", bytes, max_bytes));
}

bool Memory::set_limits(const Limits& limits) {
  const u64 max_bytes = max_bytes_of(limits);
  expect_to_fit(size(), max_bytes);
  if (reserved_bytes_of(limits) > reservation_.size()) return false;
  limits_ = limits;
  max_bytes_ = max_bytes;
  return true;
}

void Memory::resize(u64 bytes) {
  const u64 old_pages = size() / kPageBytes;
  const u64 pages = bytes / kPageBytes;
  if (pages == old_pages) return;
  open_states(pages);
  try {
    baseline_.resize(pages);
    pages_.resize(pages);
    protection_.resize(pages);
    if (pages > old_pages) open(old_pages, pages, allowed_level({}));
  } catch (...) {
    if (pages < old_pages) throw;
    baseline_.resize(old_pages);
    pages_.resize(old_pages);
    protection_.resize(old_pages);
    throw;
  }
  size_ = bytes;
  *reinterpret_cast<u64*>(base_ + layout::kSize) = bytes;
}

std::optional<u64> Memory::grow(u64 pages) {
  const u64 old_bytes = size();
  if (pages > (max_bytes_ - old_bytes) / kPageBytes) return std::nullopt;
  resize(old_bytes + pages * kPageBytes);
  // A memory with an undo log gets huge pages as it fills up. One without is its yardstick, and must get them too.
  const u64 next_huge_page = (old_bytes + Mapping::kHugePageBytes - 1) & -Mapping::kHugePageBytes;
  if (!has_undo_log_ && next_huge_page < size()) prepare_huge_page(next_huge_page);
  return old_bytes / kPageBytes;
}

bool Memory::may_access(u64 address, u64 bytes, bool is_write) const {
  // A state covers the next chunk too, so the range's last chunk needs no test.
  const i8* const first = states() + (address >> kChunkShift);
  const i8* const end = states() + ((address + bytes - 1) >> kChunkShift);
  if (is_write) return std::all_of(first, end, [](i8 state) { return state == layout::kWritable; });
  return std::find(first, end, layout::kUnknown) == end;
}

/// Makes the page's chunks readable. The state of a page's last chunk covers the start of the next page, so it is set
/// only once both pages have been accessed.
void Memory::mark_accessed(u64 page) {
  accessed_pages_.push_back(page);
  pages_[page].is_accessed = true;
  i8* const first = states() + page * kChunksPerPage;
  std::memset(first, layout::kReadable, kChunksPerPage);
  if (page + 1 == pages_.size() || !pages_[page + 1].is_accessed) first[kChunksPerPage - 1] = layout::kUnknown;
  if (page != 0 && pages_[page - 1].is_accessed) first[-1] = layout::kReadable;
}

/// `write_end` is where the write that causes this ends.
void Memory::mark_written(u64 page, u64 write_end) {
  if (!pages_[page].is_used) {
    const u64 address = page * kPageBytes;
    const bool starts_huge_page = address % Mapping::kHugePageBytes == 0;
    if (starts_huge_page && (write_end >= address + Mapping::kHugePageBytes || is_filling_up(page))) {
      prepare_huge_page(address);
    }
    pages_[page].is_used = true;
    pages_[page].was_unused = true;
  }
  pages_[page].is_written = true;
  ++partly_logged_pages_;
}

bool Memory::is_logged(u64 chunk) const {
  if (ends_page(chunk)) return pages_[chunk / kChunksPerPage].is_last_chunk_logged;
  return states()[chunk] == layout::kLogged || states()[chunk] == layout::kWritable;
}

bool Memory::log_scattered_write(u64 address, u64 bytes) {
  constexpr u64 kFreeReturns = 64;
  const u64 chunk = address >> kChunkShift;
  const u64 page = address / kPageBytes;
  if (undo_.runs().size() < kShortMessageRuns || returns_ > kFreeReturns + scattered_writes_ / 3) return false;
  if (page >= pages_.size() || (address + bytes - 1) >> kChunkShift != chunk || ends_page(chunk)) return false;
  if (states()[chunk] != layout::kReadable || !pages_[page].is_written || pages_[page].was_unused) return false;
  if (is_watching() || protection_.level(page) != Level::writable) return false;
  const u64 first = address % kChunkBytes / kLineBytes;
  const u64 lines = (address + bytes - 1) % kChunkBytes / kLineBytes + 1 - first;
  const u64 start = address & -kLineBytes;
  undo_.add(start, lines * kLineBytes, base_ + start);
  states()[chunk] = static_cast<i8>(layout::kReadable | ((1U << lines) - 1) << first);
  ++scattered_writes_;
  return true;
}

/// For a chunk that the undo log has in part.
void Memory::log_other_lines(u64 chunk) {
  i8& state = states()[chunk];
  for (u32 line = 0; line < kChunkBytes / kLineBytes; ++line) {
    const u64 start = (chunk << kChunkShift) + line * kLineBytes;
    if ((state & 1 << line) == 0) undo_.add(start, kLineBytes, base_ + start);
    state = static_cast<i8>(state | 1 << line);
  }
  ++returns_;
}

/// Adds to the undo log whichever of these chunks it lacks, in runs that are as long as they can be. The chunks lie in
/// one page. Gives the bytes that it has copied.
u64 Memory::log_chunks(u64 page, u64 first_chunk, u64 end_chunk) {
  Page& facts = pages_[page];
  assert(facts.is_written);
  u64 copied = 0;
  if (facts.is_wholly_logged) return copied;
  for (u64 first = first_chunk; first < end_chunk;) {
    u64 end = first;
    for (; end < end_chunk; ++end) {
      if (states()[end] > layout::kReadable && states()[end] < layout::kLogged) log_other_lines(end);
      if (is_logged(end)) break;
    }
    if (end != first) {
      const u64 address = first << kChunkShift;
      if (has_undo_log_) undo_.add(address, (end - first) << kChunkShift, facts.was_unused ? nullptr : base_ + address);
      if (!facts.was_unused) copied += (end - first) << kChunkShift;
      const bool has_last = ends_page(end - 1);
      std::fill(states() + first, states() + end - (has_last ? 1 : 0), layout::kLogged);
      if (has_last) facts.is_last_chunk_logged = true;
    }
    first = end + 1;
  }
  if (end_chunk - first_chunk == kChunksPerPage) {
    facts.is_wholly_logged = true;
    --partly_logged_pages_;
  }
  return copied;
}

Memory::FirstUses Memory::before_read(u64 address, u64 bytes) {
  assert(bytes != 0 && contains(address, bytes));
  const u64 first_page = address / kPageBytes;
  const u64 end_page = (address + bytes - 1) / kPageBytes + 1;
  if (baseline_.stale_pages() != 0) bring_in(first_page, end_page);
  if (!protection_.is_all_writable()) open(first_page, end_page, allowed_level({.is_accessed = true}));
  FirstUses uses;
  for (u64 page = first_page; page < end_page; ++page) {
    if (pages_[page].is_accessed) continue;
    mark_accessed(page);
    ++uses.accessed;
  }
  return uses;
}

/// A chunk may be marked writable only if the undo log has both it and the next one. So this logs the chunks that the
/// range touches and one more, and marks all but the last of them. At a page's end the extra chunk is the one before,
/// since the next page may not have been paid for.
Memory::FirstUses Memory::before_write(u64 address, u64 bytes) {
  assert(bytes != 0 && contains(address, bytes));
  const u64 first_page = address / kPageBytes;
  const u64 end_page = (address + bytes - 1) / kPageBytes + 1;
  if (baseline_.stale_pages() != 0) bring_in(first_page, end_page);
  if (!protection_.is_all_writable()) open(first_page, end_page, Level::writable);

  u64 first = address >> kChunkShift;
  u64 last = (address + bytes - 1) >> kChunkShift;
  if (watch_.stores) {
    // Nothing will tell of later stores to these pages.
    first = first_page * kChunksPerPage;
    last = end_page * kChunksPerPage - 1;
  } else if (first >= 2 && states()[first - 1] == layout::kWritable && states()[first - 2] == layout::kWritable) {
    // Writes that have run through the two chunks before this one will probably go on to the end of the small page.
    if (!ends_page(last)) last = (last + 1) | (kChunksPerSmallPage - 1);
  } else if (undo_.runs().size() < kShortMessageRuns) {
    // Its neighbours will probably be written too, and copying them takes less time than a call for each.
    constexpr u64 kChunksAtOnce = 4;
    first &= -kChunksAtOnce;
    last |= kChunksAtOnce - 1;
  }
  if (!ends_page(last)) ++last;
  first = std::min(first, last - 1);

  FirstUses uses;
  for (u64 page = first_page; page < end_page; ++page) {
    if (!pages_[page].is_accessed) {
      mark_accessed(page);
      ++uses.accessed;
    }
    if (!pages_[page].is_written) {
      mark_written(page, address + bytes);
      ++uses.written;
      if (!pages_[page].was_unused) ++uses.overwritten;
    }
    uses.bytes_logged +=
        log_chunks(page, std::max(first, page * kChunksPerPage), std::min(last + 1, (page + 1) * kChunksPerPage));
  }
  std::fill(states() + first, states() + last, layout::kWritable);
  return uses;
}

void Memory::forget_changes() {
  for (const u32 page : accessed_pages_) {
    std::memset(states() + page * kChunksPerPage, layout::kUnknown, kChunksPerPage);
    pages_[page] = {.is_used = pages_[page].is_used};
  }
  accessed_pages_.clear();
  partly_logged_pages_ = 0;
  scattered_writes_ = 0;
  returns_ = 0;
  undo_.clear();
  end_watch();
  // Opening hidden pages would bring them all in, which is slow and may fail.
  if (!protection_.is_all_writable() && PageProtection::is_budget_scarce() && !hides_pages()) open_all();
}

}  // namespace tally::vm
