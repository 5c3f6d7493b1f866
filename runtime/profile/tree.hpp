// Sums over trees that are lists of parents, where a parent precedes its children and a root has kNone.
#pragma once

#include <cassert>
#include <utility>
#include <vector>

#include "runtime/profile/model.hpp"

namespace tally::profile {

/// Adds to each amount those of all beneath it.
inline std::vector<u64> subtree_sums(const std::vector<u32>& parents, std::vector<u64> amounts) {
  for (std::size_t node = parents.size(); node-- > 0;) {
    if (parents[node] != kNone) amounts[parents[node]] += amounts[node];
  }
  return amounts;
}

/// Calls `enter` for a node, then visits its children, then calls `leave` for it.
template <typename Enter, typename Leave>
void walk(const std::vector<u32>& parents, Enter enter, Leave leave) {
  std::vector<u32> first_child(parents.size(), kNone);
  std::vector<u32> next_sibling(parents.size());
  u32 node = kNone;
  for (u32 child = parents.size(); child-- > 0;) {
    u32& first = parents[child] == kNone ? node : first_child[parents[child]];
    next_sibling[child] = first;
    first = child;
  }
  while (node != kNone) {
    enter(node);
    u32 next = first_child[node];
    for (; next == kNone && node != kNone; node = parents[node]) {
      leave(node);
      next = next_sibling[node];
    }
    node = next;
  }
}

/// Adds up amounts by small keys, in time that follows the keys in use.
class SparseSums {
 public:
  void add(u32 key, u64 amount) {
    if (amount == 0) return;
    if (key >= sums_.size()) sums_.resize(key + 1);
    if (sums_[key] == 0) keys_.push_back(key);
    sums_[key] += amount;
  }
  /// Calls `visit(key, sum)` in the order in which the keys first came, and starts afresh.
  template <typename Visit>
  void drain(Visit visit) {
    for (const u32 key : keys_) visit(key, std::exchange(sums_[key], 0));
    keys_.clear();
  }

 private:
  std::vector<u64> sums_;
  std::vector<u32> keys_;
};

/// What was spent beneath each of some keys, such as frames, as a walk finds it. A key that is on a stack twice counts
/// only where it is outermost.
class OutermostSums {
 public:
  void enter(u32 key, u64 amount) {
    if (key >= entries_.size()) entries_.resize(key + 1);
    Entry& entry = entries_[key];
    if (entry.times_on_stack == 0) entry.sum += amount;
    ++entry.times_on_stack;
  }
  void leave(u32 key) {
    assert(entries_[key].times_on_stack != 0);
    --entries_[key].times_on_stack;
  }
  [[nodiscard]] u64 operator[](u32 key) const { return key < entries_.size() ? entries_[key].sum : 0; }

 private:
  struct Entry {
    u64 sum = 0;
    u32 times_on_stack = 0;
  };
  std::vector<Entry> entries_;
};

/// For a tree whose nodes have one key each.
inline OutermostSums outermost_sums(const std::vector<u32>& parents, const std::vector<u32>& keys,
                                    const std::vector<u64>& amounts) {
  const std::vector<u64> subtrees = subtree_sums(parents, amounts);
  OutermostSums sums;
  walk(
      parents, [&](u32 node) { sums.enter(keys[node], subtrees[node]); }, [&](u32 node) { sums.leave(keys[node]); });
  return sums;
}

}  // namespace tally::profile
