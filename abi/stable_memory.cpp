#include "abi/stable_memory.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <utility>

namespace tally::abi {
namespace {

using vm::kPageBytes;
using vm::kSmallPageBytes;

/// Past this many chunks a message replaces the small pages that are new to it, so that the list stays short.
constexpr std::size_t kChunksInPlace = 256;
constexpr u64 kLongestWriteInPlace = 2 * StableMemory::kChunkBytes;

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

StableMemory::StableMemory(vm::PageMap image)
    : pages_(image.size() / kPageBytes), map_(std::move(image)), undo_{.pages = pages_} {}

StableMemory::StableMemory(ByteView contents)
    : StableMemory(vm::PageMap((contents.size() + kPageBytes - 1) / kPageBytes * kPageBytes)) {
  map_.write(0, contents);
}

StableMemory::Page& StableMemory::find_or_add(u64 page) {
  if (Page* found = find(page)) return *found;
  auto added = std::make_unique<Page>();
  const vm::PageNode::Children& leaves = map_.leaves(page);
  for (u64 place = 0; place < kSmallPagesPerPage; ++place) {
    if (!leaves[place]) continue;
    // A small page that is shared is never changed in place.
    std::shared_ptr<SmallPage>& small = added->small_pages[place];
    small = std::const_pointer_cast<SmallPage>(leaves[place]->contents);
    if (small) continue;
    small = std::make_shared_for_overwrite<SmallPage>();
    leaves[place]->read(page * kSmallPagesPerPage + place, *small);
  }
  const u64 table = page / kPagesPerTable;
  if (table >= tables_.size()) tables_.resize(table + 1);
  if (!tables_[table]) tables_[table] = std::make_unique<Table>();
  std::unique_ptr<Page>& entry = (*tables_[table])[page % kPagesPerTable];
  entry = std::move(added);
  return *entry;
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
    Marks& page = find(at / kPageBytes)->marks;
    if (!page.mapped) ++uses.pages_mapped;
    page.mapped = true;
  });
  return uses;
}

StableMemory::FirstUses StableMemory::note_write(u64 offset, u64 bytes) {
  FirstUses uses;
  for_each_piece<kPageBytes>(offset, bytes, [&](u64 at, u64 piece) {
    Marks& page = marks(at / kPageBytes);
    const u16 mask = small_page_mask(at, piece);
    if (!page.mapped) ++uses.pages_mapped;
    page.mapped = true;
    if (page.written == 0) ++uses.pages_written;
    uses.small_pages_written += add_bits(page.written, mask);
    small_pages_accessed_ += add_bits(page.accessed, mask);
  });
  return uses;
}

void StableMemory::read(u64 offset, std::span<u8> out) const {
  for_each_piece<kSmallPageBytes>(offset, out.size(), [&](u64 at, u64 bytes) {
    const Page* page = find(at / kPageBytes);
    u8* target = out.data() + (at - offset);
    if (page == nullptr) return map_.read(at, {target, bytes});
    const SmallPage* small = page->small_pages[small_page_in_page(at)].get();
    // memmove, because the compiler turns a memcpy of bounded size into a string instruction that is slow to start.
    if (small != nullptr) {
      std::memmove(target, small->data() + at % kSmallPageBytes, bytes);
    } else {
      std::memset(target, 0, bytes);
    }
  });
}

/// Saves what a write to this range, which lies in one small page, is about to overwrite. The class's comment says when
/// that is the whole small page, and when only its chunks.
void StableMemory::make_undoable(Page& page, u64 offset, u64 bytes) {
  std::shared_ptr<SmallPage>& small = page.small_pages[small_page_in_page(offset)];
  u16& undoable = page.marks.undoable[small_page_in_page(offset)];
  if (undoable == 0 &&
      (small.use_count() != 1 || bytes > kLongestWriteInPlace || undo_.chunks.size() >= kChunksInPlace)) {
    auto copy = std::make_shared<SmallPage>(small ? *small : vm::kZeroPage);
    undo_.small_pages.emplace_back(offset / kSmallPageBytes, std::move(small));
    small = std::move(copy);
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
    assert(find(at / kPageBytes) != nullptr && "note_write comes first");
    Page& page = *find(at / kPageBytes);
    make_undoable(page, at, bytes);
    SmallPage& small = *page.small_pages[small_page_in_page(at)];
    std::memmove(small.data() + at % kSmallPageBytes, data.data() + (at - offset), bytes);
  });
}

void StableMemory::note_change(u64 page, u16 small_pages) {
  if (small_pages == 0) return;
  u16& changed = find(page)->changed;
  if (changed == 0) changed_pages_.push_back(page);
  changed |= small_pages;
}

void StableMemory::note_writes() {
  for (const u64 page : marked_pages_) note_change(page, find(page)->marks.written);
}

/// Starts afresh for the next message: clears the marks, drops the pages that hold nothing, and empties the undo log.
void StableMemory::forget_marks() {
  for (const u64 index : marked_pages_) {
    std::unique_ptr<Page>& page = (*tables_[index / kPagesPerTable])[index % kPagesPerTable];
    page->marks = {};
    if (page->changed == 0 && std::ranges::count(page->small_pages, nullptr) == kSmallPagesPerPage) page.reset();
  }
  marked_pages_.clear();
  small_pages_accessed_ = 0;
  undo_.small_pages.clear();
  undo_.chunks.clear();
  undo_.pages = pages_;
}

void StableMemory::commit() {
  note_writes();
  forget_marks();
}

void StableMemory::roll_back() {
  exchange(undo_);
  forget_marks();
}

StableMemory::Patch StableMemory::commit_reversibly() {
  Patch patch = std::exchange(undo_, {});
  commit();
  return patch;
}

void StableMemory::swap(Patch& patch) {
  exchange(patch);
  const auto note = [this](u64 offset) { note_change(offset / kPageBytes, small_page_mask(offset, 1)); };
  for (const auto& [index, contents] : patch.small_pages) note(index * kSmallPageBytes);
  for (const Chunk& chunk : patch.chunks) note(chunk.offset);
}

void StableMemory::exchange(Patch& patch) {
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

/// Puts into the map each small page that is marked as changed and really differs. The map then shares it.
const vm::PageMap& StableMemory::save() {
  note_writes();
  std::ranges::sort(changed_pages_);
  map_.resize(size());
  std::vector<vm::PageMap::Change> changes;
  for (const u64 number : changed_pages_) {
    if (number >= pages_) break;
    const Page& page = *find(number);
    const vm::PageNode::Children& leaves = map_.leaves(number);
    vm::for_each_small_page(number, page.changed, [&](u64 index, u64 place) {
      const std::shared_ptr<SmallPage>& small = page.small_pages[place];
      if (vm::PageNode::holds(leaves[place].get(), index, small ? *small : vm::kZeroPage)) return;
      // An execution that is under way may go on writing to it in place.
      const bool is_being_written = small && page.marks.undoable[place] != 0;
      changes.push_back({index, is_being_written ? std::make_shared<SmallPage>(*small) : small});
    });
  }
  map_.replace(changes);
  for (const u64 number : changed_pages_) find(number)->changed = 0;
  changed_pages_.clear();
  // What is not committed yet may still be undone.
  note_writes();
  return map_;
}

u64 StableMemory::hash() {
  const std::array<u64, 2> both{size(), save().hash()};
  return XXH3_64bits(both.data(), sizeof both);
}

}  // namespace tally::abi
