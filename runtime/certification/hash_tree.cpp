#include "runtime/certification/hash_tree.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace tally::runtime {
namespace {

template <typename... Trees>
std::vector<HashTree> list_of(Trees&&... trees) {
  std::vector<HashTree> list;
  (list.push_back(std::forward<Trees>(trees)), ...);
  return list;
}

}  // namespace

void LabelledTree::set(const Path& path, ByteView value) {
  LabelledTree* node = this;
  for (const Label& label : path) {
    assert(!node->value_);
    node = &node->children_[label];
  }
  assert(node->children_.empty());
  node->value_.emplace(value.begin(), value.end());
}

HashTree::HashTree(Kind kind, ByteView bytes, std::vector<HashTree> children)
    : kind_(kind), bytes_(bytes.begin(), bytes.end()), children_(std::move(children)) {}

// Making one.

HashTree HashTree::witness(const LabelledTree& tree, const std::vector<Path>& paths) {
  return witness_below(tree, Suffixes(paths.begin(), paths.end()));
}

/// Each child gets the rests of the paths that lead through it. A label that no child has is proved absent by showing
/// the labels on both sides of where it would be.
HashTree HashTree::witness_below(const LabelledTree& tree, const Suffixes& paths) {
  const bool shows_all = std::ranges::any_of(paths, [](const auto& path) { return path.empty(); });
  if (tree.value_) {
    const HashTree leaf(Kind::leaf, *tree.value_);
    return paths.empty() ? leaf.pruned() : leaf;
  }
  std::map<Label, Suffixes> shown;
  for (const std::span<const Label> path : paths) {
    if (shows_all) break;
    const auto next = tree.children_.lower_bound(path.front());
    if (next != tree.children_.end() && next->first == path.front()) {
      shown[next->first].push_back(path.subspan(1));
      continue;
    }
    if (next != tree.children_.end()) shown.try_emplace(next->first);
    if (next != tree.children_.begin()) shown.try_emplace(std::prev(next)->first);
  }
  std::vector<HashTree> forest;
  for (const auto& [label, child] : tree.children_) {
    const bool is_shown = shows_all || shown.contains(label);
    HashTree labelled(Kind::labelled, bytes_of(label.bytes),
                      list_of(witness_below(child, shows_all ? Suffixes(1) : shown[label])));
    forest.push_back(is_shown ? std::move(labelled) : labelled.pruned());
  }
  return forks_of(forest);
}

HashTree HashTree::forks_of(std::span<HashTree> trees) {
  if (trees.empty()) return HashTree(Kind::empty);
  if (trees.size() == 1) return std::move(trees.front());
  const std::size_t half = std::bit_floor(trees.size() - 1);
  HashTree fork(Kind::fork, {}, list_of(forks_of(trees.first(half)), forks_of(trees.subspan(half))));
  if (fork.children_[0].kind_ == Kind::pruned && fork.children_[1].kind_ == Kind::pruned) return fork.pruned();
  return fork;
}

Hash HashTree::root_hash() const {
  switch (kind_) {
    case Kind::empty: return sha256(domain_separator("ic-hashtree-empty"));
    case Kind::fork:
      return sha256({domain_separator("ic-hashtree-fork"), children_[0].root_hash(), children_[1].root_hash()});
    case Kind::labelled: return sha256({domain_separator("ic-hashtree-labeled"), bytes_, children_[0].root_hash()});
    case Kind::leaf: return sha256({domain_separator("ic-hashtree-leaf"), bytes_});
    case Kind::pruned: break;
  }
  return hash_in(bytes_);
}

// CBOR.

Cbor HashTree::to_cbor() const {
  Cbor::Items items{Cbor::number(static_cast<std::uint8_t>(kind_))};
  if (kind_ != Kind::empty && kind_ != Kind::fork) items.push_back(Cbor::bytes(bytes_));
  for (const HashTree& child : children_) items.push_back(child.to_cbor());
  return Cbor::array(std::move(items));
}

HashTree HashTree::from_cbor(const Cbor& value) {
  HashTree tree = read(value);
  tree.check_well_formed();
  return tree;
}

HashTree HashTree::read(const Cbor& value) {
  constexpr std::array<std::size_t, 5> kItemsByKind{1, 3, 3, 2, 2};
  const Cbor::Items& items = value.items();
  const std::uint64_t number = items.empty() ? kItemsByKind.size() : items[0].as_number();
  if (number >= kItemsByKind.size() || items.size() != kItemsByKind[number])
    throw Error("a hash tree has a node of no known form");
  const auto kind = static_cast<Kind>(number);
  if (kind == Kind::empty) return HashTree(kind);
  if (kind == Kind::fork) return HashTree(kind, {}, list_of(read(items[1]), read(items[2])));
  if (kind == Kind::labelled) return HashTree(kind, items[1].as_bytes(), list_of(read(items[2])));
  if (kind == Kind::pruned && items[1].as_bytes().size() != sizeof(Hash))
    throw Error("a hash tree has a pruned node that is not 32 bytes");
  return HashTree(kind, items[1].as_bytes());
}

void HashTree::check_well_formed() const {
  if (kind_ == Kind::leaf) return;
  std::vector<const HashTree*> forest;
  flatten_forks(forest);
  const Bytes* previous = nullptr;
  for (const HashTree* tree : forest) {
    if (tree->kind_ == Kind::leaf) throw Error("a hash tree has a leaf under a fork");
    if (tree->kind_ != Kind::labelled) continue;
    if (previous != nullptr && *previous >= tree->bytes_) throw Error("a hash tree has labels that do not rise");
    previous = &tree->bytes_;
    tree->children_[0].check_well_formed();
  }
}

// Looking things up.

void HashTree::flatten_forks(std::vector<const HashTree*>& forest) const {
  if (kind_ == Kind::fork) {
    for (const HashTree& child : children_) child.flatten_forks(forest);
  } else if (kind_ != Kind::empty) {
    forest.push_back(this);
  }
}

/// A label that is not shown is absent, unless a pruned tree lies between the labels before and after it.
std::pair<const HashTree*, HashTree::Status> HashTree::descend(const Path& path) const {
  const HashTree* node = this;
  for (const Label& label : path) {
    std::vector<const HashTree*> forest;
    node->flatten_forks(forest);
    const auto next = std::ranges::find_if(forest, [&](const HashTree* tree) {
      return tree->kind_ == Kind::labelled && text_of(tree->bytes_) >= label.bytes;
    });
    if (next == forest.end() || text_of((*next)->bytes_) != label.bytes) {
      const bool may_be_hidden = next != forest.begin() && (*std::prev(next))->kind_ == Kind::pruned;
      return {nullptr, may_be_hidden ? Status::unknown : Status::absent};
    }
    node = &(*next)->children_.front();
  }
  return {node, Status::found};
}

HashTree::Lookup HashTree::lookup(const Path& path) const {
  const auto [node, status] = descend(path);
  if (node == nullptr) return {status};
  if (node->kind_ == Kind::leaf) return {Status::found, node->bytes_};
  if (node->kind_ == Kind::empty) return {Status::absent};
  return {node->kind_ == Kind::pruned ? Status::unknown : Status::error};
}

std::vector<ByteView> HashTree::values_below(const Path& prefix) const {
  std::vector<ByteView> values;
  if (const HashTree* node = descend(prefix).first) node->collect_values(values);
  return values;
}

void HashTree::collect_values(std::vector<ByteView>& values) const {
  if (kind_ == Kind::leaf) values.emplace_back(bytes_);
  for (const HashTree& child : children_) child.collect_values(values);
}

}  // namespace tally::runtime
