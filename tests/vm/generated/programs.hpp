// Seeded, valid programs that stress a compiler: deep expressions, many locals, multi-value blocks and calls, loops,
// small callees, a stack that is nearly full, and accesses at the edges of pages, of chunks and of a growing memory.
#pragma once

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

namespace tally::test {

/// A canister whose update `run` calls the other functions, and replies with a checksum of what they computed and of
/// the counters that they read. If `suits_meter`, nothing depends on what the reference meter does otherwise: the bits
/// of a computed NaN, the size of the stack, and offsets of more than 53 bits.
Bytes generate_program(u64 seed, bool suits_meter);

}  // namespace tally::test
