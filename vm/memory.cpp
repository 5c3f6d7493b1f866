#include "vm/memory.hpp"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

namespace tally::vm {
namespace {

using layout::kChunkBytes;
using layout::kChunkShift;
using layout::kReadable;
using layout::kWritable;

constexpr u64 kHeaderBytes = -i64{layout::kChunkStates};
constexpr u64 kChunksPerSmallPage = kSmallPageBytes / kChunkBytes;
constexpr u64 kChunksPerPage = kPageBytes / kChunkBytes;

// More bits of a chunk's state. The second stands for a whole small page, in its first chunk.
constexpr u8 kLogged = 4;
constexpr u8 kCounted = 8;

// What is known about a page. All but the first last until the next commit or roll-back.
constexpr u8 kMaybeNonZero = 1;
constexpr u8 kWasZero = 2;
constexpr u8 kAccessed = 4;
constexpr u8 kWritten = 8;

constexpr std::array<u8, kSmallPageBytes> kZeros{};

/// Keeps room for the next message, unless an earlier one needed far more.
template <typename Item>
void clear_log(std::vector<Item>& log) {
  constexpr std::size_t kAlwaysKept = 256;
  constexpr std::size_t kNeverKeptBytes = 64 << 20;
  if (log.capacity() > std::min(kAlwaysKept + 8 * log.size(), kNeverKeptBytes / sizeof(Item))) {
    log = std::vector<Item>();
  } else {
    log.clear();
  }
}

}  // namespace

Memory::Memory(const Limits& limits, bool counts_first_uses) : limits_(limits), counts_first_uses_(counts_first_uses) {
  const u64 most_pages = (limits.is64 ? limits::kMemoryBytes64 : limits::kMemoryBytes32) / kPageBytes;
  if (limits.minimum > most_pages) {
    throw Error(fmt::format("the memory starts with {} pages, and the limit is {}", limits.minimum, most_pages));
  }
  max_bytes_ = std::min(limits.maximum.value_or(most_pages), most_pages) * kPageBytes;
  reservation_ = Mapping(kHeaderBytes + (limits.is64 ? max_bytes_ : limits::kMemoryBytes32) + layout::kGuardBytes);
  reservation_.protect(0, kHeaderBytes, Mapping::Access::read_write);
  base_ = reservation_.data() + kHeaderBytes;
  resize(committed_size_ = limits.minimum * kPageBytes);
}

void Memory::resize(u64 bytes) {
  const u64 old_bytes = size();
  if (bytes == old_bytes) return;
  pages_.resize(bytes / kPageBytes);
  if (bytes > old_bytes) {
    reservation_.protect(kHeaderBytes + old_bytes, bytes - old_bytes, Mapping::Access::read_write);
  } else {
    reservation_.discard(kHeaderBytes + bytes, old_bytes - bytes);
    reservation_.protect(kHeaderBytes + bytes, old_bytes - bytes, Mapping::Access::none);
  }
  *reinterpret_cast<u64*>(base_ + layout::kSize) = bytes;
}

std::optional<u64> Memory::grow(u64 pages) {
  const u64 old_bytes = size();
  if (pages > (max_bytes_ - old_bytes) / kPageBytes) return std::nullopt;
  resize(old_bytes + pages * kPageBytes);
  // A store that starts in the old last chunk could only fault past it; now it can land there.
  const u64 first_new = old_bytes >> kChunkShift;
  if (pages != 0 && old_bytes != 0 && (states()[first_new - 1] & kWritable) != 0) log(first_new, first_new + 1);
  return old_bytes / kPageBytes;
}

void Memory::log(u64 first, u64 end) {
  for (u64 index = first; index < end; ++index) {
    if ((states()[index] & kLogged) != 0) continue;
    u8& page = pages_[index / kChunksPerPage];
    if ((page & kMaybeNonZero) == 0) {
      marked_pages_.push_back(index / kChunksPerPage);
      page |= kMaybeNonZero | kWasZero;
    }
    if ((page & kWasZero) != 0) {
      zero_chunks_.push_back(index);
    } else {
      // Room first, so that running out of memory cannot leave the two lists out of step.
      if (copied_chunks_.size() == copied_chunks_.capacity()) copied_chunks_.reserve(2 * copied_chunks_.size() + 16);
      copies_.push_back(*reinterpret_cast<const Chunk*>(chunk(index)));
      copied_chunks_.push_back(index);
    }
    states()[index] |= kLogged;
  }
}

Memory::FirstUses Memory::mark_pages(u64 address, u64 bytes, bool is_write) {
  FirstUses uses;
  for (u64 page = address / kPageBytes; page <= (address + bytes - 1) / kPageBytes; ++page) {
    if ((pages_[page] & kAccessed) == 0) {
      marked_pages_.push_back(page);
      pages_[page] |= kAccessed;
      ++uses.accessed;
      // A page's last chunk stays on the slow path until the next page is paid for, since a load may straddle them.
      const bool after_accessed = page != 0 && (pages_[page - 1] & kAccessed) != 0;
      const bool before_accessed = page + 1 < pages_.size() && (pages_[page + 1] & kAccessed) != 0;
      u8* const end = states() + (page + 1) * kChunksPerPage - (before_accessed ? 0 : 1);
      for (u8* state = states() + page * kChunksPerPage - (after_accessed ? 1 : 0); state != end; ++state)
        *state |= kReadable;
    }
    if (is_write && (pages_[page] & kWritten) == 0) {
      pages_[page] |= kWritten;
      ++uses.written;
    }
  }
  return uses;
}

Memory::FirstUses Memory::before_read(u64 address, u64 bytes) {
  return counts_first_uses_ ? mark_pages(address, bytes, false) : FirstUses{};
}

Memory::FirstUses Memory::before_write(u64 address, u64 bytes) {
  const u64 first = address >> kChunkShift;
  u64 last = (address + bytes - 1) >> kChunkShift;
  // Writes that have run through the two chunks before this one will probably go on to the end of the small page.
  if (first >= 2 && (states()[first - 1] & states()[first - 2] & kWritable) != 0) last |= kChunksPerSmallPage - 1;
  log(first, std::min(last + 2, size() >> kChunkShift));

  FirstUses uses;
  u64 end = last + 1;
  if (counts_first_uses_) {
    uses = mark_pages(address, bytes, true);
    const u64 next_page = end / kChunksPerPage;
    if (next_page == pages_.size() || (pages_[next_page] & kWritten) == 0) --end;
  }
  for (u64 index = first; index < end; ++index) states()[index] |= kWritable;
  return uses;
}

u64 Memory::changed_small_pages() {
  u64 changed = 0;
  const auto page_state = [&](u32 index) -> u8& { return states()[index & ~(kChunksPerSmallPage - 1)]; };
  const auto compare = [&](u32 index, const u8* old) {
    if ((page_state(index) & kCounted) != 0 || std::memcmp(chunk(index), old, kChunkBytes) == 0) return;
    page_state(index) |= kCounted;
    ++changed;
  };
  for (std::size_t i = 0; i < copies_.size(); ++i) compare(copied_chunks_[i], copies_[i].data());
  for (const u32 index : zero_chunks_) compare(index, kZeros.data());
  for (const u32 index : copied_chunks_) page_state(index) &= ~kCounted;
  for (const u32 index : zero_chunks_) page_state(index) &= ~kCounted;
  return changed;
}

void Memory::forget_changes() {
  for (const u32 index : copied_chunks_) states()[index] = 0;
  for (const u32 index : zero_chunks_) states()[index] = 0;
  for (const u32 page : marked_pages_) {
    if ((pages_[page] & kAccessed) != 0) std::memset(states() + page * kChunksPerPage, 0, kChunksPerPage);
    pages_[page] &= kMaybeNonZero;
  }
  clear_log(copied_chunks_);
  clear_log(copies_);
  clear_log(zero_chunks_);
  clear_log(marked_pages_);
}

void Memory::commit() {
  forget_changes();
  committed_size_ = size();
}

void Memory::roll_back() {
  const u64 kept_chunks = committed_size_ >> kChunkShift;
  for (std::size_t i = 0; i < copies_.size(); ++i)
    std::memcpy(chunk(copied_chunks_[i]), copies_[i].data(), kChunkBytes);
  for (const u32 index : zero_chunks_) {
    if (index < kept_chunks) std::memset(chunk(index), 0, kChunkBytes);
  }
  for (const u32 page : marked_pages_) {
    if ((pages_[page] & kWasZero) != 0) pages_[page] &= ~kMaybeNonZero;
  }
  forget_changes();
  resize(committed_size_);
}

Memory::Patch Memory::commit_reversibly() {
  Patch patch{.size = committed_size_, .chunks = copied_chunks_, .contents = copies_};
  patch.chunks.insert(patch.chunks.end(), zero_chunks_.begin(), zero_chunks_.end());
  patch.contents.resize(patch.chunks.size());
  commit();
  return patch;
}

void Memory::swap(Patch& patch) {
  const u64 other_size = patch.size;
  patch.size = size();
  resize(std::max(other_size, size()));
  for (std::size_t i = 0; i < patch.chunks.size(); ++i) {
    std::swap(*reinterpret_cast<Chunk*>(chunk(patch.chunks[i])), patch.contents[i]);
    pages_[patch.chunks[i] / kChunksPerPage] |= kMaybeNonZero;
  }
  resize(committed_size_ = other_size);
}

template <typename Visit>
void Memory::for_each_small_page_in_use(Visit visit) const {
  for (u64 page = 0; page < pages_.size(); ++page) {
    if ((pages_[page] & kMaybeNonZero) == 0) continue;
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
  resize(committed_size_ = image.size);
  for (std::size_t i = 0; i < image.small_pages.size(); ++i) {
    const u64 address = image.small_pages[i] * kSmallPageBytes;
    std::memcpy(base_ + address, &image.contents[i * kSmallPageBytes], kSmallPageBytes);
    pages_[address / kPageBytes] = kMaybeNonZero;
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
