#include "vm/exec/call_tree.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "vm/exec/code.hpp"

namespace tally::vm {
namespace {

using Node = CallTree::Node;
using Edge = CallTree::Cursor::Edge;
static_assert(sizeof(Edge) == 1 << CallTree::Cursor::kEdgeShift);

/// Two busy edges with one home would keep displacing each other, so even a small tree gets many.
constexpr std::size_t kFewestEdges = 16'384;
constexpr std::size_t kRoomForEachEdge = 4;

/// A tree with more than these is not kept for the next execution.
constexpr std::size_t kNodesKept = 200'000;
constexpr u64 kBytesKept = 64 << 20;

bool is_on_stack(const Node* node, u32 function) {
  while (node != nullptr && node->function != function) node = node->parent;
  return node != nullptr;
}

bool has_call(const Node* node, u32 function, u32 site) {
  while (node != nullptr && (node->function != function || node->site != site)) node = node->parent;
  return node != nullptr;
}

/// Whether the node's function has recursed through two different sites on the way to it.
bool has_branched(const Node& latest) {
  const Node* earlier = &latest;
  bool has_other_site = false;
  for (const Node* node = latest.parent; node != nullptr; node = node->parent) {
    if (node->function != latest.function) continue;
    has_other_site |= earlier->site != latest.site;
    earlier = node;
  }
  return has_other_site;
}

/// The latest node of the function on the caller's stack, if a call in a branching recursion may go back to it. That
/// stack must have all the calls that the true one has, so that every function's and line's total stays right, and its
/// work must count for the same one of the user's lines.
Node* node_to_repeat(Node* caller, u32 function, u32 site, const std::vector<bool>& own) {
  constexpr u32 kLongestCycle = 8;
  if (function >= own.size()) return nullptr;
  Node* latest = caller;
  for (u32 skipped = 0; latest->function != function; latest = latest->parent) {
    if (++skipped == kLongestCycle || latest->function >= own.size()) return nullptr;
    if (own[latest->function] && !own[function]) return nullptr;
  }
  for (const Node* skipped = caller; skipped != latest; skipped = skipped->parent) {
    if (!has_call(latest, skipped->function, skipped->site)) return nullptr;
  }
  return has_call(latest, function, site) && has_branched(*latest) ? latest : nullptr;
}

/// Only a node that this execution has entered can have children that it has entered. `visit` may change `calls`.
template <typename Visit>
void for_each_used_node(Node& node, const Visit& visit) {
  visit(node);
  for (Node* child : node.children) {
    if (child->calls != 0) for_each_used_node(*child, visit);
  }
}

/// What an execution gives must not depend on the order in which earlier ones added the nodes.
void sort_children(Node& node) {
  if (node.are_children_sorted) return;
  node.are_children_sorted = true;
  std::ranges::stable_sort(node.children, {},
                           [](const Node* child) { return std::pair(child->function, child->site); });
}

}  // namespace

CallTree::CallTree() {
  cursor_.current = &nodes_.emplace_back();
  spare_.is_temporary = true;
  rebuild_edges(kFewestEdges, false);
}

void CallTree::start(const Code& code) {
  for (const AllocatorFunction& each : allocator_) is_allocators_[each.function] = false;
  is_allocators_.resize(std::max(is_allocators_.size(), code.module().functions.size()));
  watched_ = &code.options().watched;
  if (evaluator_ != watched_->evaluator) {
    reader_ = watched_->evaluator ? watched_->evaluator->make_reader() : nullptr;
    evaluator_ = watched_->evaluator;
  }
  allocator_ = watched_->allocator;
  for (const AllocatorFunction& each : allocator_) is_allocators_[each.function] = true;

  const u64 counted_code = code.options().counts_segments ? code.serial() : 0;
  if (counted_code == counted_code_) return;
  clear();
  // No function has more probes than the module has bytes of code. Nothing reads these, so they stay untouched.
  const Section* section = code.module().find_section(SectionId::code);
  const u64 most_probes = counted_code != 0 && section != nullptr ? section->contents.size() : 0;
  if (most_probes > spare_.probes) {
    spare_counts_ = std::make_unique_for_overwrite<u64[]>(most_probes);
    spare_.counts = spare_counts_.get();
    spare_.probes = most_probes;
  }
  counted_code_ = counted_code;
}

void CallTree::clear() {
  if (edge_count_ != 0) std::ranges::fill(edges_, Edge{});
  edge_count_ = 0;
  if (edges_.size() > kFewestEdges) rebuild_edges(kFewestEdges, false);
  cut_stacks_ = decltype(cut_stacks_)();
  nodes_.resize(1);
  nodes_.front() = Node{};
  arena_.release();
  arena_bytes_ = 0;
  probes_ = 0;
  has_old_nodes_ = false;
  are_joined_ = false;
  cursor_.current = &nodes_.front();
}

template <typename Item>
Item* CallTree::zeros(u32 count) {
  if (count == 0) return nullptr;
  Item* const items = std::pmr::polymorphic_allocator<Item>(&arena_).allocate(count);
  std::uninitialized_value_construct_n(items, count);
  arena_bytes_ += count * sizeof(u64);
  return items;
}

Node* CallTree::add(Node* parent, u32 function, u32 site, u32 probes) {
  Node& node = nodes_.emplace_back(Node{.counts = zeros<u64>(probes),
                                        .function = function,
                                        .site = site,
                                        .probes = probes,
                                        .depth = parent->depth + 1,
                                        .parent = parent});
  parent->children.push_back(&node);
  parent->are_children_sorted = false;
  probes_ += probes;
  return &node;
}

/// The limits must be reached at the same call whatever ran before, so old nodes do not count towards them.
bool CallTree::has_room(u32 probes) {
  const auto fits = [&] { return edge_count_ < kMaxStacks && probes_ + probes <= kMaxCounts; };
  if (!fits() && has_old_nodes_) drop_unused_nodes();
  return fits();
}

void CallTree::drop_unused_nodes() {
  rebuild_edges(edges_.size(), false);
  has_old_nodes_ = false;
  probes_ = 0;
  for_each_used_node(nodes_.front(), [this](Node& node) {
    std::erase_if(node.children, [](const Node* child) { return child->calls == 0; });
    std::fill_n(node.callees, node.callee_count, nullptr);
    probes_ += node.probes;
  });
}

/// The edge of that call, or else the free one where it belongs.
Edge& CallTree::find_edge(const Node* from, u32 function, u32 site) {
  for (std::size_t position = cursor_.home(from, function, site);; ++position) {
    Edge& edge = edges_[position & (edges_.size() - 1)];
    if (edge.from == nullptr || (edge.from == from && edge.function == function && edge.site == site)) return edge;
  }
}

void CallTree::rebuild_edges(std::size_t size, bool keeps_unused) {
  const std::vector<Edge> old = std::exchange(edges_, std::vector<Edge>(size));
  cursor_.edges = edges_.data();
  cursor_.edge_mask = (size - 1) * sizeof(Edge);
  edge_count_ = 0;
  for (const Edge& edge : old) {
    if (edge.from == nullptr || (!keeps_unused && edge.to->calls == 0)) continue;
    find_edge(edge.from, edge.function, edge.site) = edge;
    ++edge_count_;
  }
}

/// Gives the node that a call leads to, or null if it is new and the tree has no room. A known edge is moved to its
/// home, where compiled code will find it next time.
Node* CallTree::find_or_add(Node* caller, u32 function, u32 site, u32 probes) {
  if (Edge& known = find_edge(caller, function, site); known.from != nullptr) {
    // No free edge lies between the two, so a search still finds the one that is displaced.
    Edge& home = edges_[cursor_.home(caller, function, site)];
    std::swap(known, home);
    return home.to;
  }
  // This gets no edge, since one that an earlier execution had left would count towards the limit.
  if (Node* repeated = node_to_repeat(caller, function, site, watched_->own)) return repeated;
  if (caller->depth >= kMaxDepth || !has_room(probes)) return nullptr;
  if (edge_count_ * kRoomForEachEdge >= edges_.size()) rebuild_edges(2 * edges_.size(), true);
  Node* node = nullptr;
  if (caller->depth >= kRecursionDepth && is_on_stack(caller, function)) {
    are_joined_ = true;
    Node* const newest = caller->is_recursive ? caller->parent : caller;
    const auto is_it = [&](const Node* child) { return child->is_recursive && child->function == function; };
    const auto found = std::ranges::find_if(newest->children, is_it);
    node = found != newest->children.end() ? *found : add(newest, function, 0, probes);
    node->is_recursive = true;
  } else {
    node = add(caller, function, site, probes);
  }
  find_edge(caller, function, site) = {caller, node, function, site};
  ++edge_count_;
  return node;
}

Node* CallTree::child(u32 function, u32 probes) noexcept try {
  Node* const caller = cursor_.current;
  if (caller == &spare_) return caller;
  Node* const node = caller->is_temporary ? nullptr : find_or_add(caller, function, cursor_.site, probes);
  return node != nullptr ? node : add_temporary(caller, function, probes);
} catch (const std::bad_alloc&) {
  are_joined_ = true;
  return &spare_;
}

Node* CallTree::child_of_call(u32 function, u32 probes, u32 calls) noexcept {
  Node* const node = child(function, probes);
  if (node->is_temporary) return node;
  Node** const callees = cursor_.current->callees;
  assert(callees == nullptr || cursor_.call_number < cursor_.current->callee_count);
  if (callees != nullptr && cursor_.call_number != 0 && callees[cursor_.call_number] == nullptr) {
    callees[cursor_.call_number] = node;
  }
  // Callees only save time, so a node may go without them.
  if (node->callees != nullptr || calls == 0 || arena_bytes_ > kBytesKept) return node;
  try {
    node->callees = zeros<Node*>(calls + 1);
  } catch (const std::bad_alloc&) {
    return node;
  }
  node->callee_count = calls + 1;
  return node;
}

/// A temporary node is gone by the end, so the one that takes its amounts stands for it.
const u32* CallTree::current_position() noexcept {
  const Node& node = current();
  if (!node.is_temporary) return &node.position;
  return &node == &spare_ ? &nodes_.front().position : &cut_stacks_.find(node.function)->second.node->position;
}

void CallTree::charge_pages(const PageCharge& charge, u32 site, u64 price_of_write) noexcept {
  const u32 site_of_call = std::exchange(cursor_.site, site);
  Node* const caller =
      enter(charge.is_hosts ? kHostPageCharges : kPageCharges, 0, static_cast<i64>(charge.instructions));
  current().pages_accessed += charge.accessed;
  current().pages_written += charge.written;
  memory_uses_.add_pages(current_position(), charge, price_of_write);
  leave(caller, 0);
  cursor_.site = site_of_call;
}

void CallTree::enter_evaluated(std::span<const u64> values, Memory& memory, i64 left) noexcept {
  std::optional<Evaluator::Call> call;
  try {
    call = reader_->read(values[AllocatorFunction::kFirst], values[AllocatorFunction::kSize], memory);
  } catch (const std::exception&) {
    // The host lacks memory, or a saved page is damaged. The canister may never read that page, so it goes on.
    call = Evaluator::Call{evaluator_->function};
  }
  if (!call) return;
  enter_anyway(call->function, 0, left);
  if (call->is_resumed) ++current().resumptions;
}

void CallTree::note_reported_call(u32 position, Memory& memory, i64 left) noexcept {
  constexpr std::size_t kValues = AllocatorFunction::kReportedValues;
  const std::span<const u64> values = std::span(cursor_.reported_values).subspan(position * kValues, kValues);
  if (position == AllocatorFunction::kEvaluatorsPosition) return enter_evaluated(values, memory, left);
  // An allocator has layers, of which a compiler may have inlined any. Only the outermost call that is left counts.
  constexpr u32 kMostLayers = 6;
  const Node* caller = current().parent;
  for (u32 layer = 0; layer < kMostLayers && caller != nullptr && caller->function != kRoot; ++layer) {
    if (caller->function < is_allocators_.size() && is_allocators_[caller->function]) return;
    caller = caller->parent;
  }
  memory_uses_.add_call(current_position(), allocator_[position].kind, values, memory);
}

// A full tree still has to know each function's total. So each further call gets a node for as long as it lasts. No
// engine tells the tree of a return, but a call from a node shows that all the temporary nodes after it have returned.

Node* CallTree::add_temporary(Node* caller, u32 function, u32 probes) {
  are_joined_ = true;
  end_temporaries(caller);
  CutStacks& cut = cut_stacks_[function];
  if (cut.node == nullptr) cut.node = add(&nodes_.front(), function, 0, probes);
  const Node* const last_in_tree = temporaries_.empty() ? caller : temporaries_.front().parent;
  const bool is_recursive = cut.temporaries != 0 || is_on_stack(last_in_tree, function);
  Node& node = temporaries_.emplace_back(Node{.counts = cut.node->counts,
                                              .function = function,
                                              .parent = caller,
                                              .is_recursive = is_recursive,
                                              .is_temporary = true});
  ++cut.temporaries;
  return &node;
}

void CallTree::end_temporaries(const Node* kept) {
  for (; !temporaries_.empty() && &temporaries_.back() != kept; temporaries_.pop_back()) {
    const Node& ended = temporaries_.back();
    CutStacks& cut = cut_stacks_.at(ended.function);
    --cut.temporaries;
    cut.node->self += ended.self;
    cut.node->calls += ended.calls;
    cut.node->resumptions += ended.resumptions;
    cut.node->heap_growth += ended.heap_growth;
    cut.node->stable_growth += ended.stable_growth;
    cut.node->pages_accessed += ended.pages_accessed;
    cut.node->pages_written += ended.pages_written;
    const u64 total = ended.self + ended.cut_off;
    ended.parent->cut_off += total;
    // Its own instructions show under the root. If it is recursive, an outer call of its function gives them back.
    cut.hidden_total += (ended.is_recursive ? 0 : total) - ended.self;
  }
}

/// Credits what was cut off beneath a node to each function on the node's stack, once even if it is there several
/// times.
void CallTree::add_hidden_totals() {
  std::unordered_map<u32, const Node*> last_credited;
  for_each_used_node(nodes_.front(), [&](const Node& node) {
    for (const Node* above = &node; node.cut_off != 0 && above->parent != nullptr; above = above->parent) {
      if (std::exchange(last_credited[above->function], &node) != &node)
        cut_stacks_[above->function].hidden_total += node.cut_off;
    }
  });
}

/// Takes instructions off the nodes until they sum to the limit. The excess is what was charged last, so it comes first
/// off the late page charges and the current stack. Untested charges can leave more in calls that have returned, and
/// that comes off the largest nodes.
void CallTree::cut_to(u64 limit, Node* late_pages) {
  std::vector<Node*> nodes;
  for_each_used_node(nodes_.front(), [&](Node& node) {
    sort_children(node);
    nodes.push_back(&node);
  });
  for (Node& node : temporaries_) nodes.push_back(&node);
  u64 sum = spare_.self;
  for (const Node* node : nodes) sum += node->self;
  u64 excess = sum - std::min(sum, limit);
  const auto trim = [&](Node* node) {
    const u64 cut = std::min(excess, node->self);
    node->self -= cut;
    excess -= cut;
  };
  if (late_pages != nullptr) trim(late_pages);
  for (Node* node = cursor_.current; node != nullptr; node = node->parent) trim(node);
  // The order must not depend on which nodes are old.
  std::ranges::stable_sort(nodes, std::greater(), &Node::self);
  std::ranges::for_each(nodes, trim);
  trim(&spare_);
}

/// Copies the used nodes of a subtree, and leaves them unused.
void CallTree::move_out(Node& node, u32 parent, u64 limit, ExecutionProfile& stacks) {
  const auto position = static_cast<u32>(stacks.nodes.size());
  node.position = position;
  stacks.nodes.push_back(
      {node.function, node.site, parent, std::exchange(node.calls, 0) - std::exchange(node.resumptions, 0),
       std::exchange(node.self, 0), std::exchange(node.heap_growth, 0), std::exchange(node.stable_growth, 0),
       std::exchange(node.pages_accessed, 0), std::exchange(node.pages_written, 0)});
  for (u32 probe = 0; probe < node.probes; ++probe) {
    if (node.counts[probe] == 0) continue;
    // A length that ran into the limit may be any number.
    stacks.counts.push_back({position, probe, std::min(node.counts[probe], limit)});
    node.counts[probe] = 0;
  }
  sort_children(node);
  for (Node* child : node.children) {
    if (child->calls != 0) move_out(*child, position, limit, stacks);
  }
}

ExecutionProfile CallTree::take(u64 page_charges, std::optional<u64> limit) {
  Node& root = nodes_.front();
  Node* late_pages = nullptr;
  if (page_charges != 0) {
    late_pages = find_or_add(&root, kPageCharges, 0, 0);
    if (late_pages == nullptr) late_pages = add(&root, kPageCharges, 0, 0);
    late_pages->self += page_charges;
    ++late_pages->calls;
  }
  if (limit) cut_to(*limit, late_pages);
  end_temporaries(nullptr);
  root.self += std::exchange(spare_.self, 0);

  ExecutionProfile stacks;
  stacks.are_joined = are_joined_;
  if (!cut_stacks_.empty()) add_hidden_totals();
  for (const auto& [function, cut] : cut_stacks_) {
    if (cut.hidden_total != 0) stacks.hidden_totals.push_back({function, cut.hidden_total});
  }
  std::ranges::sort(stacks.hidden_totals, {}, &ExecutionProfile::HiddenTotal::function);
  stacks.nodes.reserve(std::min<std::size_t>(nodes_.size(), last_size_));
  move_out(root, 0, limit.value_or(~u64{0}), stacks);
  stacks.memory = memory_uses_.take();
  last_size_ = stacks.nodes.size() + stacks.nodes.size() / 8;

  cursor_.current = &root;
  cursor_.site = 0;
  has_old_nodes_ = true;
  if (are_joined_ || nodes_.size() > kNodesKept || arena_bytes_ > kBytesKept) clear();
  return stacks;
}

}  // namespace tally::vm
