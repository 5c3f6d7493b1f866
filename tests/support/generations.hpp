// Makes the JIT replace a module's code at once, which it would otherwise do only after a long run.
#pragma once

#include "jit/entry/jit_code.hpp"

namespace tally::test {

/// Does nothing to the code of another engine.
inline void start_generation(const vm::Code& code) {
  if constexpr (kHasJit) {
    if (const auto* compiled = dynamic_cast<const jit::JitCode*>(&code)) compiled->translation().start_generation();
  }
}

}  // namespace tally::test
