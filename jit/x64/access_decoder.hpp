// Tells what a load or store of compiled code was about to do when it faulted.
#pragma once

#include <span>

#include "vm/support/integers.hpp"

namespace tally::jit {

struct Access {
  /// In the memory.
  u64 address;
  u32 bytes;
  bool is_write;
};

/// The fault itself names only one byte. The whole range decides whether the access is in bounds and which pages it
/// pays for. `registers` are the general ones, by their encodings.
Access decode_access(const u8* instruction, std::span<const u64, 16> registers);

}  // namespace tally::jit
