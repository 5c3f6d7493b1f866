#include "vm/metering/call_tree.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace tally::vm {
namespace {

constexpr u64 key(u32 parent, u32 function) { return u64{parent} << 32 | function; }

}  // namespace

CallTree::CallTree() { cursor_.current = &nodes_.emplace_back(); }

CallTree::Node* CallTree::add(Node* parent, u32 function) {
  const auto position = static_cast<u32>(nodes_.size());
  return &nodes_.emplace_back(
      Node{.function = function, .parent = parent->position, .position = position, .depth = parent->depth + 1});
}

CallTree::Node* CallTree::find_or_add(Node* parent, u32 function) {
  if (const auto known = children_.find(key(parent->position, function)); known != children_.end())
    return known->second;
  const bool is_full = children_.size() >= kMaxNodes;
  Node* node = parent;
  if (parent->position != 0 && (is_full || parent->depth >= kMaxDepth)) {
    while (node->position != 0 && node->function != function) node = &nodes_[node->parent];
    if (is_full) return node->position != 0 ? node : find_or_add(node, function);
    // Below the depth limit there is still room for functions that are not on the stack yet, such as the leaves.
    if (node->position == 0) node = parent->depth < 2 * kMaxDepth ? add(parent, function) : find_or_add(node, function);
  } else {
    node = add(parent, function);
  }
  children_.emplace(key(parent->position, function), node);
  return node;
}

CallTree::Node* CallTree::child(u32 function) noexcept {
  Node* parent = cursor_.current;
  try {
    Node* node = find_or_add(parent, function);
    cursor_.edges[Cursor::slot(parent, function)] = {parent, node, function};
    has_unlisted_edges_ |= children_.size() >= kMaxNodes;
    return node;
  } catch (const std::bad_alloc&) {
    return parent;
  }
}

std::vector<CallTree::Node> CallTree::take(u64 page_charges, u64 total) {
  const u32 last_running = cursor_.current->position;
  std::optional<u32> pages;
  if (page_charges != 0) {
    Node* node = find_or_add(&nodes_.front(), kPageCharges);
    node->self += page_charges;
    ++node->calls;
    pages = node->position;
  }
  std::vector<Node> nodes(nodes_.begin(), nodes_.end());

  u64 sum = 0;
  for (const Node& node : nodes) sum += node.self;
  u64 excess = sum - std::min(sum, total);
  const auto trim = [&](Node& node) {
    const u64 cut = std::min(excess, node.self);
    node.self -= cut;
    excess -= cut;
  };
  // What was charged last is what the limit cut off.
  if (pages) trim(nodes[*pages]);
  trim(nodes[last_running]);
  std::for_each(nodes.rbegin(), nodes.rend(), trim);

  if (std::exchange(has_unlisted_edges_, false)) cursor_.edges.fill({});
  for (const auto& [edge, node] : children_)
    cursor_.edges[Cursor::slot(&nodes_[edge >> 32], static_cast<u32>(edge))] = {};
  children_ = decltype(children_)();
  nodes_.resize(1);
  cursor_.current = &(nodes_.front() = Node{});
  return nodes;
}

}  // namespace tally::vm
