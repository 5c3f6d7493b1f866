// In WebAssembly's DWARF, the address of code is an offset in the contents of the code section.
#pragma once

#include <algorithm>
#include <iterator>
#include <string_view>
#include <vector>

#include "vm/support/integers.hpp"

namespace tally::runtime {

/// A linker keeps the DWARF of the functions that it drops, and puts them at 0, -1 or -2. No code starts at 0, where
/// the section has its count of functions, and no module reaches the other two.
constexpr bool is_tombstone(u64 address) { return address == 0 || address >= 0xffff'fffe; }

/// `end` is one past the last byte.
struct AddressRange {
  u32 address;
  u32 end;
};

/// A variable that has a fixed place in the module's memory.
struct Static {
  u64 address;
  u64 bytes;
  /// Demangled, and safe to print.
  std::string_view name;
};

/// Of items in order of `address`, the last that starts at or before this one. Null if there is none.
template <typename Item>
const Item* last_starting_by(const std::vector<Item>& items, u64 address) {
  const auto after = std::ranges::upper_bound(items, address, {}, &Item::address);
  return after == items.begin() ? nullptr : &*std::prev(after);
}

}  // namespace tally::runtime
