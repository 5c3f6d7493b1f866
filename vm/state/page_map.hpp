// The contents of a heap or a stable memory at one moment.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <memory>
#include <span>

#include "tally/basics.hpp"
#include "vm/metering/cost_model.hpp"

namespace tally::vm {

using SmallPage = std::array<u8, kSmallPageBytes>;
using SmallPageView = std::span<const u8, kSmallPageBytes>;
inline constexpr SmallPage kZeroPage{};
inline constexpr u64 kSmallPagesPerPage = kPageBytes / kSmallPageBytes;

bool is_zero(SmallPageView contents);
/// Zero for a small page of zeros. A memory's hash is the sum of these, so a change to it needs only the old and the
/// new hash of the small pages that changed.
u64 hash_of_small_page(u64 index, SmallPageView contents);

/// Calls `visit(index, place in the page)` for those small pages of a page whose bits are set.
template <typename Visit>
void for_each_small_page(u64 page, u32 bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) {
    const u64 place = std::countr_zero(bits);
    visit(page * kSmallPagesPerPage + place, place);
  }
}

class PageStorage;

/// A node of a page map's tree. It never changes, so any number of maps and threads can share it.
struct PageNode {
  static constexpr u64 kFanOut = kSmallPagesPerPage;
  /// A child is null if all of its range is zero.
  using Children = std::array<std::shared_ptr<const PageNode>, kFanOut>;

  /// Where a PageStorage has a node.
  struct Place {
    u64 offset = 0;
    u64 checksum = 0;
    /// The size of the node and of all that is beneath it.
    u64 bytes = 0;
  };

  PageNode() = default;
  PageNode(const PageNode&) = delete;
  PageNode& operator=(const PageNode&) = delete;
  ~PageNode() { delete known_children.load(); }

  /// A branch's children. Throws UnreadablePage.
  [[nodiscard]] const Children& children() const;
  /// Copies out a leaf, which is that of the small page `index`. Throws UnreadablePage.
  void read(u64 index, std::span<u8, kSmallPageBytes> out) const;
  /// Whether the leaf for this small page, which may be null, has these contents. Throws UnreadablePage.
  static bool holds(const PageNode* leaf, u64 index, SmallPageView contents);
  /// Whether the two are known to be equal without looking at their contents.
  static bool is_same(const PageNode* one, const PageNode* other);

  /// The sum of its small pages' hashes.
  u64 hash = 0;
  /// Whether it, or a node beneath it, has a storage.
  bool needs_storage = false;
  /// Null for a node that is in memory.
  std::shared_ptr<const PageStorage> storage;
  Place place;
  /// Only a leaf that is in memory has these.
  std::shared_ptr<const SmallPage> contents;
  /// A branch's children. One in storage gets them from the first thread that asks.
  mutable std::atomic<const Children*> known_children = nullptr;
};

/// A page that was left in storage is damaged, or cannot be read.
class UnreadablePage : public StorageError {
 public:
  using StorageError::StorageError;
};

/// Keeps nodes outside the process until they are needed. Any thread may call it, and it throws UnreadablePage.
class PageStorage {
 public:
  virtual ~PageStorage() = default;
  [[nodiscard]] virtual PageNode::Children read_branch(const PageNode& branch) const = 0;
  virtual void read_leaf(const PageNode& leaf, u64 index, std::span<u8, kSmallPageBytes> out) const = 0;
};

/// A tree whose leaves are the small pages that are not all zero. It is a value: a copy costs nothing, and a change
/// makes new nodes only on the paths to the leaves that it replaces.
class PageMap {
 public:
  /// A leaf is at level 0, and the node of a WebAssembly page at level 1. All maps have one height, whatever their
  /// size, so that any two can be compared node by node.
  static constexpr u32 kRootLevel = 7;
  /// The small pages in the range of a node at this level.
  static constexpr u64 span_of(u32 level) { return u64{1} << (4 * level); }
  static_assert(PageNode::kFanOut == 1 << 4);

  struct Change {
    u64 small_page;
    /// Null stands for zeros. Nobody may change them while a map has them.
    std::shared_ptr<const SmallPage> contents;
  };

  PageMap() = default;
  /// The size is in bytes, and a whole number of pages.
  explicit PageMap(u64 size, std::shared_ptr<const PageNode> root = nullptr);

  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] const PageNode* root() const { return root_.get(); }
  /// Whether some of its nodes are read from storage, which may fail.
  [[nodiscard]] bool needs_storage() const { return root_ && root_->needs_storage; }
  [[nodiscard]] u64 hash() const { return root_ ? root_->hash : 0; }

  // These may have to read from storage, and then throw UnreadablePage.

  /// The leaves of a page's small pages, for as long as this map lasts. It may lie past the end.
  [[nodiscard]] const PageNode::Children& leaves(u64 page) const;
  /// The range is in bounds.
  void read(u64 offset, std::span<u8> out) const;
  void write(u64 offset, ByteView data);
  /// The changes are in bounds, in ascending order, and each for another small page.
  void replace(std::span<const Change> changes);
  /// New pages are zero.
  void resize(u64 size);

  /// Calls `visit(first, end)` for ranges of small pages, outside of which the two maps are equal. It reads no storage,
  /// and takes time for the nodes that both maps have and do not share.
  void compare(const PageMap& other, const std::function<void(u64 first, u64 end)>& visit) const;
  /// The memory that it holds, and does not share with the other. It takes time for just that.
  [[nodiscard]] u64 bytes_not_in(const PageMap& other) const;

 private:
  u64 size_ = 0;
  std::shared_ptr<const PageNode> root_;
};

}  // namespace tally::vm
