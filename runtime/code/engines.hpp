// The choice among the three engines.
#pragma once

#include <memory>

#include "vm/exec/code.hpp"

namespace tally::runtime {

/// Validates every function, and makes the module ready to run on `usable_engine(engine)`. Throws Error.
std::shared_ptr<const vm::Code> compile(Engine engine, std::shared_ptr<const vm::Module> module,
                                        const vm::CompileOptions& options);

}  // namespace tally::runtime
