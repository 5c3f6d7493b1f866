#include "vm/state/page_map.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <vector>

namespace tally::vm {
namespace {

using Children = PageNode::Children;
using Subtree = std::shared_ptr<const PageNode>;

const Children& children_of(const PageNode* branch) {
  static const auto* const none = new Children;
  return branch != nullptr ? branch->children() : *none;
}

u64 child_towards(u64 small_page, u32 level) { return small_page / PageMap::span_of(level - 1) % PageNode::kFanOut; }

Subtree make_leaf(const PageMap::Change& change) {
  if (!change.contents || is_zero(*change.contents)) return nullptr;
  auto leaf = std::make_shared<PageNode>();
  leaf->hash = hash_of_small_page(change.small_page, *change.contents);
  leaf->contents = change.contents;
  return leaf;
}

Subtree make_branch(Children children) {
  if (std::ranges::count(children, nullptr) == PageNode::kFanOut) return nullptr;
  auto branch = std::make_shared<PageNode>();
  for (const Subtree& child : children) {
    if (!child) continue;
    branch->hash += child->hash;
    branch->needs_storage |= child->needs_storage;
  }
  branch->known_children = new Children(std::move(children));
  return branch;
}

/// There is at least one change, and all are in the node's range.
Subtree replaced(const PageNode* node, u32 level, std::span<const PageMap::Change> changes) {
  if (level == 0) {
    assert(changes.size() == 1);
    return make_leaf(changes[0]);
  }
  Children children = children_of(node);
  while (!changes.empty()) {
    const u64 child = child_towards(changes[0].small_page, level);
    const auto end = std::ranges::partition_point(
        changes, [&](const PageMap::Change& change) { return child_towards(change.small_page, level) == child; });
    children[child] = replaced(children[child].get(), level - 1, {changes.begin(), end});
    changes = {end, changes.end()};
  }
  return make_branch(std::move(children));
}

/// Keeps the first `kept` small pages of the node's range.
Subtree truncated(const Subtree& node, u32 level, u64 kept) {
  if (!node || kept == 0) return nullptr;
  if (kept >= PageMap::span_of(level)) return node;
  Children children = node->children();
  for (u64 child = 0; child < PageNode::kFanOut; ++child) {
    const u64 before = child * PageMap::span_of(level - 1);
    children[child] = truncated(children[child], level - 1, kept - std::min(kept, before));
  }
  return make_branch(std::move(children));
}

void compare_nodes(const PageNode* one, const PageNode* other, u32 level, u64 first,
                   const std::function<void(u64, u64)>& visit) {
  if (PageNode::is_same(one, other)) return;
  const Children* ones = one != nullptr ? one->known_children.load() : nullptr;
  const Children* others = other != nullptr ? other->known_children.load() : nullptr;
  if (ones == nullptr || others == nullptr) return visit(first, first + PageMap::span_of(level));
  for (u64 child = 0; child < PageNode::kFanOut; ++child) {
    compare_nodes((*ones)[child].get(), (*others)[child].get(), level - 1, first + child * PageMap::span_of(level - 1),
                  visit);
  }
}

u64 unshared_bytes(const PageNode* one, const PageNode* other) {
  if (one == nullptr || PageNode::is_same(one, other)) return 0;
  const Children* ones = one->known_children.load();
  if (ones == nullptr) return sizeof(PageNode) + (one->contents ? kSmallPageBytes : 0);
  const Children* others = other != nullptr ? other->known_children.load() : nullptr;
  u64 bytes = sizeof(PageNode) + sizeof(Children);
  for (u64 child = 0; child < PageNode::kFanOut; ++child)
    bytes += unshared_bytes((*ones)[child].get(), others != nullptr ? (*others)[child].get() : nullptr);
  return bytes;
}

/// Calls `visit(small page, offset in it, offset in the range, bytes)` for each part of a range that lies in one small
/// page.
template <typename Visit>
void for_each_part(u64 offset, u64 bytes, Visit visit) {
  for (u64 done = 0; done < bytes;) {
    const u64 within = (offset + done) % kSmallPageBytes;
    const u64 part = std::min(kSmallPageBytes - within, bytes - done);
    visit((offset + done) / kSmallPageBytes, within, done, part);
    done += part;
  }
}

}  // namespace

bool is_zero(SmallPageView contents) { return std::memcmp(contents.data(), kZeroPage.data(), kSmallPageBytes) == 0; }

u64 hash_of_small_page(u64 index, SmallPageView contents) {
  if (is_zero(contents)) return 0;
  const std::array<u64, 2> both{index, XXH3_64bits(contents.data(), contents.size())};
  return XXH3_64bits(both.data(), sizeof both);
}

const Children& PageNode::children() const {
  const Children* known = known_children.load();
  if (known != nullptr) return *known;
  auto read = std::make_unique<const Children>(storage->read_branch(*this));
  return known_children.compare_exchange_strong(known, read.get()) ? *read.release() : *known;
}

void PageNode::read(u64 index, std::span<u8, kSmallPageBytes> out) const {
  if (storage) return storage->read_leaf(*this, index, out);
  std::ranges::copy(*contents, out.begin());
}

bool PageNode::holds(const PageNode* leaf, u64 index, SmallPageView contents) {
  if (leaf == nullptr) return is_zero(contents);
  if (leaf->contents) return std::ranges::equal(*leaf->contents, contents);
  // The hash spares most reads, but a canister could make two pages with one hash.
  if (leaf->hash != hash_of_small_page(index, contents)) return false;
  SmallPage stored;
  leaf->read(index, stored);
  return std::ranges::equal(stored, contents);
}

bool PageNode::is_same(const PageNode* one, const PageNode* other) {
  if (one == other) return true;
  if (one == nullptr || other == nullptr || !one->storage) return false;
  return one->storage == other->storage && one->place.offset == other->place.offset;
}

PageMap::PageMap(u64 size, std::shared_ptr<const PageNode> root) : size_(size), root_(std::move(root)) {
  assert(size % kPageBytes == 0 && size / kSmallPageBytes <= span_of(kRootLevel));
}

const Children& PageMap::leaves(u64 page) const {
  const PageNode* node = root_.get();
  for (u32 level = kRootLevel; level > 1 && node != nullptr; --level)
    node = node->children()[child_towards(page * kSmallPagesPerPage, level)].get();
  return children_of(node);
}

void PageMap::read(u64 offset, std::span<u8> out) const {
  for_each_part(offset, out.size(), [&](u64 index, u64 within, u64 done, u64 bytes) {
    SmallPage contents{};
    if (const Subtree& leaf = leaves(index / kSmallPagesPerPage)[index % kSmallPagesPerPage])
      leaf->read(index, contents);
    std::copy_n(&contents[within], bytes, &out[done]);
  });
}

void PageMap::write(u64 offset, ByteView data) {
  std::vector<Change> changes;
  for_each_part(offset, data.size(), [&](u64 index, u64 within, u64 done, u64 bytes) {
    auto contents = std::make_shared<SmallPage>();
    if (bytes != kSmallPageBytes) read(index * kSmallPageBytes, *contents);
    std::copy_n(&data[done], bytes, &(*contents)[within]);
    if (is_zero(*contents)) contents.reset();
    changes.push_back({index, std::move(contents)});
  });
  replace(changes);
}

void PageMap::replace(std::span<const Change> changes) {
  if (changes.empty()) return;
  assert(std::ranges::is_sorted(changes, {}, &Change::small_page));
  assert(changes.back().small_page < size_ / kSmallPageBytes);
  root_ = replaced(root_.get(), kRootLevel, changes);
}

void PageMap::resize(u64 size) {
  assert(size % kPageBytes == 0);
  if (size < size_) root_ = truncated(root_, kRootLevel, size / kSmallPageBytes);
  size_ = size;
}

void PageMap::compare(const PageMap& other, const std::function<void(u64 first, u64 end)>& visit) const {
  compare_nodes(root_.get(), other.root_.get(), kRootLevel, 0, visit);
}

u64 PageMap::bytes_not_in(const PageMap& other) const { return unshared_bytes(root_.get(), other.root_.get()); }

}  // namespace tally::vm
