// Recognises the allocator of a Rust or C module, by the names and types of its functions.
#pragma once

#include <vector>

#include "vm/body/allocator.hpp"
#include "vm/module/module.hpp"

namespace tally::runtime {

/// Empty unless the module has both a function that allocates and one that frees, since every block would otherwise
/// pass for a leak.
std::vector<vm::AllocatorFunction> find_allocator(const vm::Module& module);

}  // namespace tally::runtime
