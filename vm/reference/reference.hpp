// The reference engine: the plainest reading of the specification, there to check the other two against.
#pragma once

#include <memory>

#include "vm/exec/code.hpp"

namespace tally::vm {

/// Validates every function. Throws Error.
std::shared_ptr<const Code> compile_reference(std::shared_ptr<const Module> module, const CompileOptions& options);

}  // namespace tally::vm
