// The checks that have been passed on every path to a place, and need not be made again.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "jit/analysis/liveness.hpp"

namespace tally::jit {

/// A check that has been passed stays true until the execution ends: a memory never shrinks, and a page is paid for
/// only once.
class Proven {
 public:
  /// A group of the plan whose whole range may be read and perhaps written. `local` is its local's bit, if it has one.
  struct Group {
    u32 index;
    bool is_writable;
    LocalSet local;
  };

  /// The locals of a 64-bit module whose values have been compared with the memory's size.
  LocalSet in_bounds = 0;

  [[nodiscard]] bool allows(u32 group, bool is_write) const {
    const Group* found = find(group);
    return found != nullptr && (found->is_writable || !is_write);
  }
  /// A group that finds no room is forgotten, which only costs another barrier.
  void add(const Group& group) {
    remove_if([&](const Group& other) { return other.index == group.index; });
    if (count_ == groups_.size()) return;
    groups_[count_] = group;
    ++count_;
  }
  template <typename Predicate>
  void remove_if(Predicate predicate) {
    count_ = std::remove_if(groups_.begin(), groups_.begin() + count_, predicate) - groups_.begin();
  }

  /// For a join: keeps what holds on another edge too.
  void meet(const Proven& other) {
    in_bounds &= other.in_bounds;
    remove_if([&](const Group& group) { return other.find(group.index) == nullptr; });
    for (Group& group : std::span(groups_).first(count_)) group.is_writable &= other.allows(group.index, true);
  }
  /// For a loop's head: keeps what no round can change. A local that has no bit might be written anywhere.
  void keep_unless_written(LocalSet written) {
    in_bounds &= ~written;
    remove_if([&](const Group& group) { return (group.local & ~written) == 0; });
  }

 private:
  [[nodiscard]] const Group* find(u32 index) const {
    const auto held = std::span(groups_).first(count_);
    const auto found = std::ranges::find(held, index, &Group::index);
    return found != held.end() ? &*found : nullptr;
  }

  std::array<Group, 12> groups_{};
  u32 count_ = 0;
};

}  // namespace tally::jit
