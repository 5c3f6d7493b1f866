// Gives one number to locals that are never live at once.
#pragma once

#include <vector>

#include "vm/body/body.hpp"

namespace tally::jit {

/// Motoko's compiler and Binaryen leave a function hundreds of locals, most of which live for a few instructions.
/// Liveness follows only kFollowedLocals, and the rest would go through memory and be cleared at every call.
struct MergedLocals {
  /// By the body's local: its new number. Parameters keep theirs.
  std::vector<u32> numbers;
  /// By new number.
  std::vector<vm::ValType> types;
  /// Only locals below this number may be read before they are written.
  u32 initialised = 0;
};

MergedLocals merge_locals(const vm::Body& body, u32 params);
/// Changes no number.
MergedLocals keep_locals(const vm::Body& body);

}  // namespace tally::jit
