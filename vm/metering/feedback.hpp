// What code that is compiled for a fuzzer reports about its runs. Reporting visits changes no count.
#pragma once

#include <array>
#include <compare>
#include <set>
#include <string>

#include "vm/support/integers.hpp"

namespace tally::vm {

/// The code writes to it as it runs, so one thread at a time may run that code.
struct Feedback {
  enum class Kind : u8 {
    visits,
    /// Only the reference engine reports these.
    comparisons,
  };

  /// The operands of a comparison, or of a subtraction or exclusive or, which compilers also compare with.
  struct Comparison {
    /// A hash of the instruction's place and of the innermost calls that led there.
    u32 site;
    u8 bytes;
    bool is_xor;
    u64 a;
    u64 b;

    // NOLINTNEXTLINE(modernize-use-nullptr): the check mistakes the comparison with zero that this implies.
    auto operator<=>(const Comparison&) const = default;
  };
  /// What a function was given that has the parameters of `memcmp`: two addresses and a length.
  struct Strings {
    u32 site;
    std::string a;
    std::string b;

    // NOLINTNEXTLINE(modernize-use-nullptr): as above.
    auto operator<=>(const Strings&) const = default;
  };

  static constexpr u32 kSlots = 1 << 16;
  static constexpr u64 kLongestString = 128;
  static constexpr u32 slot_of(u32 place) { return place * 0x9e37'79b1U >> 16; }

  /// Adds an item, unless its site has had its share: one long loop must not take all the room. Code that reports
  /// comparisons counts no visits, so `visits` is free to count each site's items.
  template <typename Item>
  void note(std::set<Item>& items, Item item) {
    constexpr std::size_t kMostItems = 50'000;
    constexpr u8 kMostAtOneSite = 0xff;
    u8& noted = visits[slot_of(item.site)];
    if (noted == kMostAtOneSite || items.size() == kMostItems) return;
    if (items.insert(std::move(item)).second) ++noted;
  }

  Kind kind = Kind::visits;
  /// How often each slot's segment ran, modulo 256. Segments may share a slot.
  alignas(64) std::array<u8, kSlots> visits{};
  std::set<Comparison> comparisons{};
  std::set<Strings> strings{};
};

}  // namespace tally::vm
