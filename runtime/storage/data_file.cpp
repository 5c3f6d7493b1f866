#include "runtime/storage/data_file.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tally::runtime {

void DataFile::remember_and_throw(const std::string& message) const {
  const std::lock_guard lock(mutex_);
  if (damage_.empty()) damage_ = message;
  throw vm::UnreadablePage(message);
}

void DataFile::fail(std::string_view fault) const {
  remember_and_throw(fmt::format("{} is damaged: {}", file_.path().string(), fault));
}

void DataFile::expect_no_damage() const {
  const std::lock_guard lock(mutex_);
  if (!damage_.empty()) throw vm::UnreadablePage(damage_);
}

void DataFile::read(u64 offset, std::span<u8> out) const {
  bool is_whole = false;
  try {
    is_whole = file_.read(offset, out);
  } catch (const Error& error) {
    remember_and_throw(error.what());
  }
  if (!is_whole) fail(fmt::format("it ends before byte {}", offset + out.size()));
}

void DataFile::expect_bytes(u64 bytes) const {
  const u64 size = file_.status().st_size;
  if (size < bytes) fail(fmt::format("it has {} bytes, and the state needs {}", size, bytes));
  std::array<u8, kMagic.size()> magic{};
  read(0, magic);
  if (!std::ranges::equal(magic, kMagic)) fail("it does not begin as a data file does");
}

void DataFile::read_checked(const vm::PageNode::Place& place, std::span<u8> out) const {
  read(place.offset, out);
  if (checksum_of(out) != place.checksum)
    fail(fmt::format("the {} bytes from byte {} have the wrong checksum", out.size(), place.offset));
}

Bytes DataFile::read_blob(const vm::PageNode::Place& place) const {
  if (place.bytes > size_at_opening_ && place.bytes > static_cast<u64>(file_.status().st_size))
    fail("a record is larger than the file");
  Bytes bytes(place.bytes);
  read_checked(place, bytes);
  return bytes;
}

DataFile::Branch DataFile::read_links(const vm::PageNode::Place& place) const {
  Branch links;
  read_checked(place, {reinterpret_cast<u8*>(links.data()), sizeof links});
  return links;
}

void DataFile::read_page(const Link& link, u64 index, std::span<u8, vm::kSmallPageBytes> out) const {
  read(link.place.offset, out);
  if (vm::hash_of_small_page(index, out) == link.hash) return;
  fail(fmt::format("the page at byte {}, which a canister has at address {}, has the wrong checksum", link.place.offset,
                   index * vm::kSmallPageBytes));
}

std::shared_ptr<const vm::PageNode> DataFile::node(const Link& link) const {
  if (link.place.offset == 0) return nullptr;
  auto node = std::make_shared<vm::PageNode>();
  node->hash = link.hash;
  node->needs_storage = true;
  node->storage = shared_from_this();
  node->place = link.place;
  return node;
}

vm::PageMap DataFile::memory(const IndexEntry::Memory& stored) const {
  return vm::PageMap(stored.size, node(stored.root));
}

vm::PageNode::Children DataFile::read_branch(const vm::PageNode& branch) const {
  vm::PageNode::Children children;
  std::ranges::transform(read_links(branch.place), children.begin(), [this](const Link& link) { return node(link); });
  return children;
}

void DataFile::read_leaf(const vm::PageNode& leaf, u64 index, std::span<u8, vm::kSmallPageBytes> out) const {
  read_page({leaf.place, leaf.hash}, index, out);
}

u64 DataFile::walk(const Link& link, u32 level, u64 first, bool reads_leaves, std::unordered_set<u64>& seen) const {
  if (link.place.offset == 0 || !seen.insert(link.place.offset).second) return 0;
  if (level == 0) {
    vm::SmallPage contents;
    if (reads_leaves) read_page(link, first, contents);
    return sizeof contents;
  }
  u64 bytes = sizeof(Branch);
  for (const Link& child : read_links(link.place)) {
    bytes += walk(child, level - 1, first, reads_leaves, seen);
    first += vm::PageMap::span_of(level - 1);
  }
  return bytes;
}

u64 DataFile::walk_pages(const IndexEntry& entry, bool reads_leaves) const {
  u64 bytes = 0;
  std::unordered_set<u64> seen;
  for (const IndexEntry::Memory& memory : entry.memories)
    bytes += walk(memory.root, vm::PageMap::kRootLevel, 0, reads_leaves, seen);
  return bytes;
}

}  // namespace tally::runtime
