// A memory's commits, roll-backs, patches, images and hash.
#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>

#include "vm/state/memory.hpp"

namespace tally::vm {
namespace {

constexpr std::array<u8, kSmallPageBytes> kZeros{};

}  // namespace

u64 Memory::changed_small_pages() {
  changed_.resize(pages_.size());
  u64 count = 0;
  for (const UndoLog::Run& run : undo_.runs()) {
    u16& changed = changed_[run.address / kPageBytes];
    for (u64 done = 0; done < run.bytes;) {
      const u64 address = run.address + done;
      const u64 bytes = std::min(run.bytes - done, kSmallPageBytes - address % kSmallPageBytes);
      const u16 bit = 1U << (address % kPageBytes / kSmallPageBytes);
      const u8* before = run.contents != nullptr ? run.contents + done : kZeros.data();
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
  forget_changes();
  resize(committed_size_);
}

Memory::Patch Memory::commit_reversibly() {
  Patch patch{.size = committed_size_};
  patch.ranges.reserve(undo_.runs().size());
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
    open(page, page + 1, Level::writable);
    contents = std::swap_ranges(base_ + range.address, base_ + range.address + range.bytes, contents);
    pages_[page].is_used = true;
  }
  committed_size_ = other_size;
  resize(other_size);
}

template <typename Visit>
void Memory::for_each_small_page_in_use(Visit visit) const {
  if (protection_.count(Level::closed) != 0) open_all();
  for (u64 page = 0; page < pages_.size(); ++page) {
    if (!pages_[page].is_used) continue;
    for (u64 address = page * kPageBytes; address < (page + 1) * kPageBytes; address += kSmallPageBytes) {
      const u8* contents = base_ + address;
      if (std::memcmp(contents, kZeros.data(), kSmallPageBytes) != 0) visit(address / kSmallPageBytes, contents);
    }
  }
}

Memory::Image Memory::save() const {
  Image image{.size = size()};
  for_each_small_page_in_use([&](u32 index, const u8*) { image.small_pages.push_back(index); });
  image.contents.reserve(image.small_pages.size() * kSmallPageBytes);
  for (const u32 index : image.small_pages) {
    const u8* contents = base_ + index * kSmallPageBytes;
    image.contents.insert(image.contents.end(), contents, contents + kSmallPageBytes);
  }
  return image;
}

void Memory::restore(const Image& image) {
  if (image.size > max_bytes_) {
    throw Error(fmt::format("a memory of {} bytes does not fit in one of at most {}", image.size, max_bytes_));
  }
  forget_changes();
  resize(0);
  committed_size_ = image.size;
  resize(image.size);
  for (std::size_t i = 0; i < image.small_pages.size(); ++i) {
    const u64 address = image.small_pages[i] * kSmallPageBytes;
    std::memcpy(base_ + address, &image.contents[i * kSmallPageBytes], kSmallPageBytes);
    pages_[address / kPageBytes].is_used = true;
  }
}

u64 Memory::hash() const {
  u64 hash = size();
  for_each_small_page_in_use([&](u32 index, const u8* contents) {
    const std::array<u64, 3> link{hash, index, XXH3_64bits(contents, kSmallPageBytes)};
    hash = XXH3_64bits(link.data(), sizeof link);
  });
  return hash;
}

}  // namespace tally::vm
