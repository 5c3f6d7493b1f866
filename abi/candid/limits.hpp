// What Candid input may cost at most.
#pragma once

#include <cstddef>

#include "vm/support/integers.hpp"

namespace tally::candid::limits {

/// Levels of values, or of types, inside one another.
inline constexpr u32 kNesting = 4'096;
/// Values that one message or text may stand for. A few bytes can describe billions of `null`s.
inline constexpr u64 kValues = 1'000'000;
inline constexpr u64 kValuesPerByte = 2;
/// Entries and bytes of a message's type table.
inline constexpr u32 kTableTypes = 10'000;
inline constexpr std::size_t kTableBytes = std::size_t{16} << 20;
inline constexpr std::size_t kPrintedBytes = std::size_t{256} << 20;
inline constexpr std::size_t kInterfaceBytes = std::size_t{16} << 20;
inline constexpr u32 kImportedFiles = 256;

constexpr u64 values_for(std::size_t input_bytes) { return kValues + kValuesPerByte * input_bytes; }

/// Warnings about one text. Finding the place and the nearest name for each takes time.
inline constexpr std::size_t kWarnings = 100;

}  // namespace tally::candid::limits
