// Makes the JIT replace a module's code at once, which it would otherwise do only after a long run.
#pragma once

#include "vm/exec/code.hpp"

#if defined(__x86_64__)
#include "jit/entry/jit_code.hpp"
#endif

namespace tally::test {

/// Does nothing to the code of another engine.
inline void start_generation([[maybe_unused]] const vm::Code& code) {
#if defined(__x86_64__)
  if (const auto* compiled = dynamic_cast<const jit::JitCode*>(&code)) compiled->translation().start_generation();
#endif
}

}  // namespace tally::test
