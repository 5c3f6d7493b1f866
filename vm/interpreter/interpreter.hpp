// The fast interpreter: threaded code over frame slots, with the latest result also in an accumulator.
#pragma once

#include <memory>

#include "vm/exec/code.hpp"

namespace tally::vm {

/// Validates and translates every function. Throws Error.
std::shared_ptr<const Code> compile_interpreter(std::shared_ptr<const Module> module, const CompileOptions& options);

}  // namespace tally::vm
