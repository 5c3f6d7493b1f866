// The checks that have been passed on every path to a place, and need not be made again.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "jit/analysis/liveness.hpp"

namespace tally::jit {

/// What is known of an integer that may be used as an address: it is a numbered value plus a constant. Copies and sums
/// keep the number, so a check of one serves them all.
struct Pointer {
  static constexpr u16 kUnknown = 0;
  /// The value that is zero, for constant addresses.
  static constexpr u16 kZero = 1;

  u16 value = kUnknown;
  i16 added = 0;

  [[nodiscard]] constexpr Pointer plus(i64 constant) const {
    const bool fits = constant == static_cast<i16>(constant) && added + constant == static_cast<i16>(added + constant);
    return fits && value != kUnknown ? Pointer{value, static_cast<i16>(added + constant)} : Pointer{};
  }
  friend constexpr bool operator==(const Pointer&, const Pointer&) = default;
};

/// A check that has been passed stays true until the execution ends: a memory never shrinks, and a page is paid for
/// only once.
class Proven {
 public:
  /// A barrier that has been passed for some range near a value.
  struct Window {
    u16 value;
    bool is_writable;
    /// Its number.
    u32 barrier;
  };

  /// By a local's bit.
  std::array<Pointer, kFollowedLocals> pointers{};

  [[nodiscard]] std::span<const Window> windows() const { return std::span(windows_).first(window_count_); }
  void add(const Window& window) { add(windows_, window_count_, window); }

  /// For a 64-bit module: whether the pointer lies at most a little above one that is within the memory's size.
  [[nodiscard]] bool is_near_bounds(Pointer pointer) const {
    return std::any_of(bounded_.begin(), bounded_.begin() + bounded_count_,
                       [&](Pointer other) { return other.value == pointer.value && other.added <= pointer.added; });
  }
  void add_bounded(Pointer pointer) { add(bounded_, bounded_count_, pointer); }

  /// For a join: keeps what holds on another edge too. `join(a, b)` gives whether two barriers, one on each edge, can
  /// allow the same range from now on.
  template <typename Join>
  void meet(const Proven& other, Join join) {
    // Few differ, so runs of them are compared at once.
    constexpr u32 kRun = 4;
    for (u32 run = 0; run < kFollowedLocals; run += kRun) {
      if (std::memcmp(&pointers[run], &other.pointers[run], kRun * sizeof(Pointer)) == 0) continue;
      for (u32 i = run; i < run + kRun; ++i) pointers[i] = pointers[i] == other.pointers[i] ? pointers[i] : Pointer{};
    }
    remove(bounded_, bounded_count_, [&](Pointer pointer) { return !other.is_near_bounds(pointer); });
    remove(windows_, window_count_, [&](Window& window) {
      const auto twins = other.windows();
      auto twin = std::ranges::find(twins, window.barrier, &Window::barrier);
      if (twin == twins.end()) {
        twin = std::ranges::find_if(twins, [&](const Window& each) {
          return each.value == window.value && join(window.barrier, each.barrier);
        });
      }
      if (twin != twins.end()) window.is_writable &= twin->is_writable;
      return twin == twins.end();
    });
  }

  /// For a loop's head, where these locals may have other values in each round.
  void forget(LocalSet written) {
    for (; written != 0; written &= written - 1) pointers[std::countr_zero(written)] = {};
  }

 private:
  template <typename Facts, typename Predicate>
  static void remove(Facts& facts, u8& count, Predicate is_removed) {
    u8 kept = 0;
    for (u8 i = 0; i < count; ++i) {
      if (!is_removed(facts[i])) facts[kept++] = facts[i];
    }
    count = kept;
  }

  /// Makes room by forgetting a fact of a value that no local has any more, or else the latest. That only costs another
  /// check.
  template <typename Facts, typename Fact>
  void add(Facts& facts, u8& count, const Fact& fact) const {
    if (count == facts.size()) {
      const auto is_lost = [&](const Fact& old) {
        return std::ranges::count(pointers, old.value, &Pointer::value) == 0;
      };
      const auto lost = std::find_if(facts.begin(), facts.end() - 1, is_lost);
      std::copy(lost + 1, facts.end(), lost);
      --count;
    }
    facts[count++] = fact;
  }

  std::array<Window, 16> windows_{};
  std::array<Pointer, 12> bounded_{};
  u8 window_count_ = 0;
  u8 bounded_count_ = 0;
};

}  // namespace tally::jit
