// The meanings of the numeric, vector, load and store instructions, all in one form and found by opcode.
#pragma once

#include "vm/exec/trap.hpp"
#include "vm/module/opcodes.hpp"

namespace tally::vm {

/// Reads each operand that it has from the low bytes of `a`, `b` and `c`. A lane immediate (one byte) or a shuffle's
/// pattern comes after the others. A load's first operand is the memory that it reads, in place of the address.
/// A store has no address operand, and its `result` is the memory that it writes. Any other result takes sixteen bytes
/// if it is a vector, and otherwise eight, zero-extended. The result may overlap the operands.
using Computation = Trap (*)(void* result, const void* a, const void* b, const void* c) noexcept;

/// Null for control, variable and bulk instructions.
Computation computation_of(Op op);

}  // namespace tally::vm
