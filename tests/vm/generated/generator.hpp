// Seeded, valid programs that stress a compiler: deep expressions, many locals, multi-value blocks and calls, loops,
// and accesses at the edges of pages, of chunks and of a growing memory.
#pragma once

#include "tally/basics.hpp"
#include "vm/integers.hpp"

namespace tally::test {

/// A canister whose update `run` calls the other functions, and replies with a checksum of what they computed and of
/// the counters that they read. If `hides_nans`, nothing depends on the bits of a computed NaN.
Bytes generate_program(u64 seed, bool hides_nans);

}  // namespace tally::test
