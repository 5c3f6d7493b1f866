// Runs a module on every engine, and tells how they differ. The fuzzer uses it too.
#pragma once

#include <string>

#include "vm/exec/trap.hpp"
#include "vm/module/module.hpp"

namespace tally::test {

struct Compared {
  /// Empty if there is none.
  std::string difference;
  /// Of the first export.
  vm::Trap trap = vm::Trap::none;
};

/// Calls the first few exported functions with zeros; every import reads the counter. `variety` picks the cost model,
/// the limit, the slices, the metering and whether to profile. Throws Error if the module is invalid or does not link.
Compared compare_engines(const Bytes& binary, u64 variety);

}  // namespace tally::test
