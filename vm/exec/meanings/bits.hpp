// Moves between a meaning's own types and the bits that the interpreters keep.
#pragma once

#include <cstring>

#include "vm/exec/meanings/scalar.hpp"

namespace tally::vm::meaning {

static_assert(std::endian::native == std::endian::little, "a value's low bytes must come first");

// clang-format off
template <typename T> inline constexpr bool kMayTrap = false;
template <typename T> inline constexpr bool kMayTrap<Checked<T>> = true;
// clang-format on

template <typename T>
[[gnu::always_inline]] inline T read(const void* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <typename T>
[[gnu::always_inline]] inline void write(void* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

/// A scalar's bits, zero-extended; a vector as it is.
template <typename T>
[[gnu::always_inline]] inline auto widen(T value) {
  if constexpr (sizeof(T) == sizeof(Value)) {
    return value;
  } else {
    return u64{std::bit_cast<std::conditional_t<sizeof(T) == 4, u32, u64>>(value)};
  }
}

}  // namespace tally::vm::meaning
