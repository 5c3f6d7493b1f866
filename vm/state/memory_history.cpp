// A memory's commits, roll-backs and patches.
#include <algorithm>
#include <cassert>
#include <cstring>

#include "vm/state/memory.hpp"

namespace tally::vm {

/// Only what is in the undo log can have changed, so it compares each run of the log with the memory.
u64 Memory::changed_small_pages() {
  changed_.resize(pages_.size());
  u64 count = 0;
  for (const UndoLog::Run& run : undo_.runs()) {
    u16& changed = changed_[run.address / kPageBytes];
    for (u64 done = 0; done < run.bytes;) {
      const u64 address = run.address + done;
      const u64 bytes = std::min(run.bytes - done, kSmallPageBytes - address % kSmallPageBytes);
      const u16 bit = 1U << (address % kPageBytes / kSmallPageBytes);
      const u8* before = run.contents != nullptr ? run.contents + done : kZeroPage.data();
      if ((changed & bit) == 0 && std::memcmp(base_ + address, before, bytes) != 0) {
        changed |= bit;
        ++count;
      }
      done += bytes;
    }
  }
  for (const u32 page : accessed_pages_) changed_[page] = 0;
  return count;
}

void Memory::commit() {
  committed_size_ = size();
  note_changes(committed_size_);
  forget_changes();
}

void Memory::roll_back() {
  for (const UndoLog::Run& run : undo_.runs()) {
    if (run.address >= committed_size_) continue;
    const u64 page = run.address / kPageBytes;
    open(page, page + 1, Level::writable);
    if (run.contents != nullptr) {
      std::memcpy(base_ + run.address, run.contents, run.bytes);
    } else {
      std::memset(base_ + run.address, 0, run.bytes);
      pages_[page].is_used = false;
    }
  }
  // The changes that were undone may have been saved or hashed.
  note_changes(committed_size_);
  forget_changes();
  resize(committed_size_);
}

Memory::Patch Memory::commit_reversibly() {
  Patch patch{.size = committed_size_};
  patch.ranges.reserve(undo_.runs().size());
  u64 bytes = 0;
  for (const UndoLog::Run& run : undo_.runs()) bytes += run.bytes;
  patch.contents.reserve(bytes);
  for (const UndoLog::Run& run : undo_.runs()) {
    patch.ranges.push_back({run.address, run.bytes});
    if (run.contents != nullptr) {
      patch.contents.insert(patch.contents.end(), run.contents, run.contents + run.bytes);
    } else {
      patch.contents.insert(patch.contents.end(), run.bytes, 0);
    }
  }
  commit();
  return patch;
}

void Memory::swap(Patch& patch) {
  assert(accessed_pages_.empty());
  const u64 other_size = patch.size;
  patch.size = size();
  resize(std::max(other_size, size()));
  u8* contents = patch.contents.data();
  for (const Patch::Range& range : patch.ranges) {
    const u64 page = range.address / kPageBytes;
    assert(!baseline_.is_stale(page));
    open(page, page + 1, Level::writable);
    baseline_.note_change(range.address, range.bytes);
    contents = std::swap_ranges(base_ + range.address, base_ + range.address + range.bytes, contents);
    pages_[page].is_used = true;
  }
  committed_size_ = other_size;
  resize(other_size);
}

}  // namespace tally::vm
