// Stable memory as a two-level table of pages.
#include "abi/stable_memory.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace tally::abi {
namespace {

using vm::kPageBytes;
using vm::kSmallPageBytes;

/// Past this many chunks a message replaces the small pages that are new to it, so that the list stays short.
constexpr std::size_t kChunksInPlace = 256;

/// Calls `visit(offset, bytes)` for each piece of a range that lies within one unit.
template <u64 kUnit, typename Visit>
void for_each_piece(u64 offset, u64 bytes, Visit visit) {
  while (bytes != 0) {
    const u64 piece = std::min(bytes, kUnit - offset % kUnit);
    visit(offset, piece);
    offset += piece;
    bytes -= piece;
  }
}

/// Sets the bits, and counts those that were clear.
u64 add_bits(u16& set, u16 bits) {
  const u16 added = bits & ~set;
  set |= bits;
  return added == 0 ? 0 : std::popcount(added);
}

}  // namespace

bool StableMemory::is_zero(ByteView bytes) { return std::memcmp(bytes.data(), kZeros.data(), bytes.size()) == 0; }

template <typename Visit>
void StableMemory::for_each_page(Visit visit) const {
  for (u64 table = 0; table < tables_.size(); ++table) {
    if (!tables_[table]) continue;
    for (u64 i = 0; i < kPagesPerTable; ++i) {
      if (const auto& page = (*tables_[table])[i]) visit(table * kPagesPerTable + i, *page);
    }
  }
}

StableMemory::StableMemory(ByteView contents) : pages_((contents.size() + kPageBytes - 1) / kPageBytes) {
  for_each_piece<kSmallPageBytes>(0, contents.size(), [&](u64 offset, u64 bytes) {
    const ByteView piece = contents.subspan(offset, bytes);
    if (is_zero(piece)) return;
    note_write(offset, bytes);
    write(offset, piece);
  });
  commit();
}

StableMemory::StableMemory(const StableMemory& other) : pages_(other.pages_), undo_{.pages = other.pages_} {
  other.for_each_page([&](u64 index, const Page& page) { find_or_add(index).small_pages = page.small_pages; });
}

StableMemory::Page& StableMemory::find_or_add(u64 page) {
  if (Page* found = find(page)) return *found;
  const u64 table = page / kPagesPerTable;
  if (table >= tables_.size()) tables_.resize(table + 1);
  if (!tables_[table]) tables_[table] = std::make_unique<Table>();
  return *((*tables_[table])[page % kPagesPerTable] = std::make_unique<Page>());
}

StableMemory::Marks& StableMemory::marks(u64 page) {
  Marks& marks = find_or_add(page).marks;
  if (marks.accessed == 0) marked_pages_.push_back(page);
  return marks;
}

StableMemory::FirstUses StableMemory::note_read(u64 offset, u64 bytes) {
  bool all_new = true;
  for_each_piece<kPageBytes>(offset, bytes, [&](u64 at, u64 piece) {
    Marks& page = marks(at / kPageBytes);
    const u16 mask = small_page_mask(at, piece);
    all_new = all_new && (page.accessed & mask) == 0;
    small_pages_accessed_ += add_bits(page.accessed, mask);
  });
  // The replica copies a range that is wholly new to the message without mapping its pages.
  FirstUses uses;
  if (all_new) return uses;
  for_each_piece<kPageBytes>(offset, bytes, [&](u64 at, u64) {
    if (!std::exchange(find(at / kPageBytes)->marks.mapped, true)) ++uses.pages_mapped;
  });
  return uses;
}

StableMemory::FirstUses StableMemory::note_write(u64 offset, u64 bytes) {
  FirstUses uses;
  for_each_piece<kPageBytes>(offset, bytes, [&](u64 at, u64 piece) {
    Marks& page = marks(at / kPageBytes);
    const u16 mask = small_page_mask(at, piece);
    if (!std::exchange(page.mapped, true)) ++uses.pages_mapped;
    if (page.written == 0) ++uses.pages_written;
    uses.small_pages_written += add_bits(page.written, mask);
    small_pages_accessed_ += add_bits(page.accessed, mask);
  });
  return uses;
}

void StableMemory::read(u64 offset, std::span<u8> out) const {
  for_each_piece<kSmallPageBytes>(offset, out.size(), [&](u64 at, u64 bytes) {
    const Page* page = find(at / kPageBytes);
    const SmallPage* small = page != nullptr ? page->small_pages[small_page_in_page(at)].get() : nullptr;
    u8* target = out.data() + (at - offset);
    // memmove, because the compiler turns a memcpy of bounded size into a string instruction that is slow to start.
    if (small != nullptr) {
      std::memmove(target, small->data() + at % kSmallPageBytes, bytes);
    } else {
      std::memset(target, 0, bytes);
    }
  });
}

/// The range lies in one small page.
void StableMemory::make_undoable(Page& page, u64 offset, u64 bytes) {
  std::shared_ptr<SmallPage>& small = page.small_pages[small_page_in_page(offset)];
  u16& undoable = page.marks.undoable[small_page_in_page(offset)];
  if (undoable == 0 && (small.use_count() != 1 || bytes > 2 * kChunkBytes || undo_.chunks.size() >= kChunksInPlace)) {
    auto copy = std::make_shared<SmallPage>(small ? *small : kZeros);
    undo_.small_pages.emplace_back(offset / kSmallPageBytes, std::move(copy)).second.swap(small);
    undoable = chunk_mask(0, kSmallPageBytes);
    return;
  }
  for (u32 missing = chunk_mask(offset, bytes) & ~undoable; missing != 0; missing &= missing - 1) {
    const u64 start = std::countr_zero(missing) * kChunkBytes;
    Chunk& chunk = undo_.chunks.emplace_back();
    chunk.offset = offset - offset % kSmallPageBytes + start;
    std::memcpy(chunk.contents.data(), small->data() + start, kChunkBytes);
    undoable |= chunk_mask(start, kChunkBytes);
  }
}

void StableMemory::write(u64 offset, ByteView data) {
  for_each_piece<kSmallPageBytes>(offset, data.size(), [&](u64 at, u64 bytes) {
    Page& page = *find(at / kPageBytes);
    make_undoable(page, at, bytes);
    SmallPage& small = *page.small_pages[small_page_in_page(at)];
    std::memmove(small.data() + at % kSmallPageBytes, data.data() + (at - offset), bytes);
  });
}

void StableMemory::forget_marks() {
  for (const u64 index : marked_pages_) {
    std::unique_ptr<Page>& page = (*tables_[index / kPagesPerTable])[index % kPagesPerTable];
    page->marks = {};
    if (std::ranges::none_of(page->small_pages, [](const auto& small) { return small != nullptr; })) page.reset();
  }
  marked_pages_.clear();
  small_pages_accessed_ = 0;
}

void StableMemory::commit() {
  forget_marks();
  undo_.small_pages.clear();
  undo_.chunks.clear();
  undo_.pages = pages_;
}

void StableMemory::roll_back() {
  swap(undo_);
  commit();
}

StableMemory::Patch StableMemory::commit_reversibly() {
  Patch patch = std::exchange(undo_, {});
  commit();
  return patch;
}

void StableMemory::swap(Patch& patch) {
  for (auto& [index, contents] : patch.small_pages) {
    find_or_add(index / kSmallPagesPerPage).small_pages[index % kSmallPagesPerPage].swap(contents);
  }
  for (Chunk& chunk : patch.chunks) {
    std::shared_ptr<SmallPage>& small = find(chunk.offset / kPageBytes)->small_pages[small_page_in_page(chunk.offset)];
    // A copy of the memory may have been made since the commit.
    if (small.use_count() != 1) small = std::make_shared<SmallPage>(*small);
    std::swap_ranges(chunk.contents.begin(), chunk.contents.end(), small->data() + chunk.offset % kSmallPageBytes);
  }
  std::swap(pages_, patch.pages);
  undo_.pages = pages_;
}

u64 StableMemory::hash() const {
  u64 hash = pages_;
  for_each_page([&](u64 index, const Page& page) {
    for (u64 i = 0; i < kSmallPagesPerPage; ++i) {
      const auto& small = page.small_pages[i];
      if (!small || is_zero(*small)) continue;
      const std::array<u64, 2> link{index * kSmallPagesPerPage + i, XXH3_64bits(small->data(), small->size())};
      hash = XXH3_64bits_withSeed(link.data(), sizeof link, hash);
    }
  });
  return hash;
}

}  // namespace tally::abi
