// An ordered map whose copies share their nodes.
//
// A copy costs nothing, and a change then copies only the nodes on the path to its key. So a snapshot of a large state
// is cheap, and two versions of a map can be compared without looking at what they share. A map that has no copy
// changes in place. Different copies may be used on different threads.
//
// It is a treap: a search tree by its keys, and a heap by random priorities, which keep it shallow.
#pragma once

#include <array>
#include <atomic>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

namespace tally {

/// A number that no other call gives, on any thread.
inline u64 unique_number() {
  constexpr u64 kBlock = u64{1} << 20;
  static std::atomic<u64> next_block = 0;
  thread_local u64 next = 0;
  if (next % kBlock == 0) next = next_block.fetch_add(kBlock);
  return next++;
}

template <typename Key, typename Value>
class SharedMap {
  struct Node;

 public:
  using Entry = std::pair<const Key, Value>;

  /// A change to the map makes it invalid.
  class Iterator {
   public:
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;

    const Entry& operator*() const { return node_->entry; }
    const Entry* operator->() const { return &node_->entry; }
    Iterator& operator++() {
      node_ = first_where(root_, [this](const Key& key) { return node_->entry.first < key; });
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, std::next(*this)); }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }

    const Node* root_ = nullptr;
    const Node* node_ = nullptr;
  };

  SharedMap() = default;
  SharedMap(const SharedMap&) = default;
  SharedMap& operator=(const SharedMap&) = default;
  SharedMap(SharedMap&& other) noexcept : root_(std::move(other.root_)), size_(std::exchange(other.size_, 0)) {}
  SharedMap& operator=(SharedMap&& other) noexcept {
    root_ = std::move(other.root_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~SharedMap() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Iterator begin() const {
    return {root_.get(), first_where(root_.get(), [](const Key& /*key*/) { return true; })};
  }
  [[nodiscard]] Iterator end() const { return {}; }
  /// Whether it is a copy of the other that has not changed since.
  [[nodiscard]] bool is_same(const SharedMap& other) const { return root_.get() == other.root_.get(); }

  /// Null if there is none.
  [[nodiscard]] const Value* find(const Key& key) const {
    for (const Node* node = root_.get(); node != nullptr; node = node->toward(key).get()) {
      if (node->entry.first == key) return &node->entry.second;
    }
    return nullptr;
  }
  [[nodiscard]] bool contains(const Key& key) const { return find(key) != nullptr; }
  [[nodiscard]] const Value& at(const Key& key) const { return present(find(key)); }

  // A value that these give may be changed until the map is next copied, and stays in place until then.

  /// Null if there is none.
  Value* edit(const Key& key) {
    Link* link = link_to(key);
    if (link == nullptr) return nullptr;
    (*link)->version = unique_number();
    return &(*link)->entry.second;
  }
  Value& edit_at(const Key& key) { return present(edit(key)); }
  /// Adds a default value if there is none.
  Value& operator[](const Key& key) {
    Value* found = edit(key);
    return found != nullptr ? *found : insert(key, Value());
  }
  /// The key must be new.
  Value& insert(const Key& key, Value value) {
    Link added(new Node{{key, std::move(value)}});
    Value& inserted = added->entry.second;
    insert(root_, added);
    ++size_;
    return inserted;
  }

  /// Removes the key, and gives its value if it had one.
  std::optional<Value> take(const Key& key) {
    Link* link = link_to(key);
    if (link == nullptr) return std::nullopt;
    sink(link);
    std::optional<Value> value = std::move((*link)->entry.second);
    *link = std::move((*link)->children[(*link)->children[0] ? 0 : 1]);
    --size_;
    return value;
  }

  /// The sum of `hash(entry)` over all entries. Nodes remember their sums, so it must always be the same function.
  template <typename Hash>
  [[nodiscard]] u64 digest(Hash hash) const {
    return digest_of(root_.get(), hash);
  }

  /// Calls `visit(key, old value, new value)`, in the order of the keys, for each that was added, removed or given out
  /// for a change. A value that is not there is null.
  template <typename Visit>
  void for_each_change_since(const SharedMap& before, Visit visit) const {
    Walk old_ones(before);
    Walk new_ones(*this);
    while (!old_ones.parts.empty() || !new_ones.parts.empty()) {
      const Part old_part = old_ones.next();
      const Part new_part = new_ones.next();
      if (old_part.is_tree && new_part.is_tree && old_part.node == new_part.node) {
        old_ones.parts.pop_back();
        new_ones.parts.pop_back();
      } else if (old_part.is_tree && (!new_part.is_tree || old_part.node->priority >= new_part.node->priority)) {
        old_ones.open();
      } else if (new_part.is_tree) {
        new_ones.open();
      } else {
        const Node* old = comes_before(new_part.node, old_part.node) ? nullptr : old_ones.take();
        const Node* now = comes_before(old_part.node, new_part.node) ? nullptr : new_ones.take();
        if (old != nullptr && now != nullptr && old->version == now->version) continue;
        visit((old != nullptr ? old : now)->entry.first, old != nullptr ? &old->entry.second : nullptr,
              now != nullptr ? &now->entry.second : nullptr);
      }
    }
  }

 private:
  /// A counted pointer. std::shared_ptr cannot say safely whether it is the only one.
  class Link {
   public:
    Link() = default;
    explicit Link(Node* node) : node_(node) {}
    Link(const Link& other) : node_(other.node_) {
      if (node_ != nullptr) node_->links.fetch_add(1, std::memory_order_relaxed);
    }
    Link(Link&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
    Link& operator=(Link other) noexcept {
      std::swap(node_, other.node_);
      return *this;
    }
    ~Link() {
      if (node_ != nullptr && (is_alone() || node_->links.fetch_sub(1, std::memory_order_acq_rel) == 1)) delete node_;
    }

    explicit operator bool() const { return node_ != nullptr; }
    Node* operator->() const { return node_; }
    [[nodiscard]] const Node* get() const { return node_; }

    /// Makes the node this link's own, so that it may be changed.
    Node& own() {
      if (!is_alone()) *this = Link(new Node{node_->entry, node_->children, node_->version, node_->priority});
      node_->digest.store(0, std::memory_order_relaxed);
      return *node_;
    }

   private:
    [[nodiscard]] bool is_alone() const { return node_->links.load(std::memory_order_acquire) == 1; }

    Node* node_ = nullptr;
  };

  struct Node {
    Entry entry;
    std::array<Link, 2> children{};
    /// Copies of a node have the same version for as long as they have the same value.
    u64 version = unique_number();
    u32 priority = scrambled(version);
    std::atomic<u32> links = 1;
    /// Of the whole subtree. Zero if it is not known.
    mutable std::atomic<u64> digest = 0;

    [[nodiscard]] const Link& toward(const Key& key) const { return children[entry.first < key]; }
  };

  /// A whole subtree, or one node without its children.
  struct Part {
    const Node* node = nullptr;
    bool is_tree = false;
  };

  /// What is left of a map in a comparison, with the lowest keys last.
  struct Walk {
    explicit Walk(const SharedMap& map) { add_tree(map.root_); }

    [[nodiscard]] Part next() const { return parts.empty() ? Part() : parts.back(); }
    const Node* take() {
      const Node* node = parts.back().node;
      parts.pop_back();
      return node;
    }
    void open() {
      const Node* node = take();
      add_tree(node->children[1]);
      parts.push_back({node, false});
      add_tree(node->children[0]);
    }
    void add_tree(const Link& link) {
      if (link) parts.push_back({link.get(), true});
    }

    std::vector<Part> parts;
  };

  static u32 scrambled(u64 number) {
    number *= 0x9e37'79b9'7f4a'7c15;
    return static_cast<u32>((number ^ number >> 32) * 0xd6e8'feb8'6659'fd93 >> 32);
  }

  template <typename Found>
  static Found& present(Found* value) {
    if (value == nullptr) throw Error("a part of the state is missing");
    return *value;
  }

  /// Null stands for the end.
  static bool comes_before(const Node* one, const Node* other) {
    return one != nullptr && (other == nullptr || one->entry.first < other->entry.first);
  }

  template <typename Holds>
  static const Node* first_where(const Node* node, Holds holds) {
    const Node* found = nullptr;
    while (node != nullptr) {
      const bool does_hold = holds(node->entry.first);
      if (does_hold) found = node;
      node = node->children[does_hold ? 0 : 1].get();
    }
    return found;
  }

  template <typename Hash>
  static u64 digest_of(const Node* node, Hash& hash) {
    if (node == nullptr) return 0;
    u64 sum = node->digest.load(std::memory_order_relaxed);
    if (sum != 0) return sum;
    sum = hash(node->entry) + digest_of(node->children[0].get(), hash) + digest_of(node->children[1].get(), hash);
    node->digest.store(sum, std::memory_order_relaxed);
    return sum;
  }

  /// Makes the path to the key this map's own. Null if the key is not there.
  Link* link_to(const Key& key) {
    if (!contains(key)) return nullptr;
    Link* link = &root_;
    while (link->own().entry.first != key) link = &(*link)->children[(*link)->entry.first < key];
    return link;
  }

  /// Lifts a child above its parent. Only the copying can fail, so the tree is whole at every point.
  static void rotate(Link& link, bool side) {
    link->children[side].own();
    Link child = std::move(link->children[side]);
    link->children[side] = std::move(child->children[!side]);
    child->children[!side] = std::move(link);
    link = std::move(child);
  }

  static void insert(Link& link, Link& added) {
    if (!link) {
      link = std::move(added);
      return;
    }
    Node& node = link.own();
    const bool side = node.entry.first < added->entry.first;
    insert(node.children[side], added);
    if (node.children[side]->priority > node.priority) rotate(link, side);
  }

  /// Moves a node down until it has at most one child, and follows it.
  static void sink(Link*& link) {
    while ((*link)->children[0] && (*link)->children[1]) {
      const bool side = (*link)->children[1]->priority > (*link)->children[0]->priority;
      rotate(*link, side);
      link = &(*link)->children[!side];
    }
  }

  Link root_;
  std::size_t size_ = 0;
};

}  // namespace tally
