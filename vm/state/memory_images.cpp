// Saving a memory to a page map, restoring it from one, and its hash. vm/state/baseline.hpp explains the idea.
#include <xxhash.h>

#include <cassert>

#include "vm/state/memory.hpp"

namespace tally::vm {

void Memory::note_changes(u64 end) {
  for (const UndoLog::Run& run : undo_.runs()) {
    if (run.address < end) baseline_.note_change(run.address, run.bytes);
  }
}

/// Makes the baseline know of all changes, the uncommitted ones too.
void Memory::note_all_changes() {
  end_watch();
  note_changes(size());
  if (has_undo_log_) return;
  for (u64 page = 0; page < pages_.size(); ++page) {
    if (baseline_.is_stale(page)) continue;
    baseline_.note_change(page * kPageBytes, kPageBytes);
    pages_[page].is_used = true;
  }
}

/// The page is writable.
void Memory::copy_in(u64 page) {
  const bool is_blank = !pages_[page].is_used;
  if (!baseline_.is_zero(page)) pages_[page].is_used = true;
  baseline_.bring_in(page, is_blank);
}

void Memory::bring_in(u64 first, u64 end) {
  for (u64 page = first; page < end && baseline_.stale_pages() != 0; ++page) {
    if (!baseline_.is_stale(page)) continue;
    open(page, page + 1, Level::writable);
    // Opening one page may have had to open all of them, and then it has brought them in.
    if (baseline_.is_stale(page)) copy_in(page);
    if (is_watching()) set_levels(page, page + 1, Level::readable);
  }
}

ByteView Memory::peek(u64 address, u64 bytes) {
  assert(!is_watching());
  if (bytes == 0 || !contains(address, bytes)) return {};
  if (baseline_.stale_pages() != 0 || !protection_.is_all_writable()) {
    const u64 first = address / kPageBytes;
    const u64 end = (address + bytes - 1) / kPageBytes + 1;
    bring_in(first, end);
    open(first, end, Level::readable);
  }
  return {base_ + address, bytes};
}

void Memory::hide_stale_pages() {
  for (u64 first = 0; first < pages_.size() && hides_pages(); ++first) {
    u64 end = first;
    while (end < pages_.size() && baseline_.is_stale(end) && protection_.level(end) != Level::closed) ++end;
    if (end != first) set_levels(first, end, Level::closed);
    first = end;
  }
}

void Memory::prepare_hidden_pages(bool can_take_faults) {
  // A stale page is open only if bringing it in has failed, and trying again repeats that error.
  if (!can_take_faults || protection_.count(Level::closed) < baseline_.stale_pages()) bring_in(0, pages_.size());
}

const PageMap& Memory::save() {
  note_all_changes();
  for (const u32 page : baseline_.changed_pages()) open(page, page + 1, Level::readable);
  return baseline_.save();
}

bool Memory::can_restore_safely(const PageMap& image) const {
  if (image.needs_storage() && !hears_of_loads_) return false;
  return image.size() == size() || (image.size() < size() && !baseline_.needs_storage());
}

void Memory::restore(const PageMap& image) {
  expect_to_fit(image.size(), max_bytes_);
  note_all_changes();
  forget_changes();
  resize(image.size());
  committed_size_ = image.size();
  const std::vector<u32> changed(baseline_.changed_pages().begin(), baseline_.changed_pages().end());
  baseline_.restore(image);
  // Pages that have changed will probably be used again, and the message that does so should not be slower for it.
  if (!baseline_.needs_storage()) {
    for (const u32 page : changed) bring_in(page, page + 1);
  }
  hide_stale_pages();
}

u64 Memory::hash() {
  note_all_changes();
  for (const u32 page : baseline_.unhashed_pages()) open(page, page + 1, Level::readable);
  const std::array<u64, 2> both{size(), baseline_.hash()};
  return XXH3_64bits(both.data(), sizeof both);
}

}  // namespace tally::vm
