// The stubs of memory.copy and memory.fill, which do short ones without leaving the execution's stack.
#pragma once

#include "jit/x64/assembler.hpp"
#include "vm/exec/code.hpp"

namespace tally::jit {

/// Each takes its operands in rdi, rsi and rdx, and charges for the length. For a long range, or one that the memory
/// has yet to hear of, it jumps to `service`.
void emit_short_copy(Assembler& code, const vm::CompileOptions& options, Label service);
void emit_short_fill(Assembler& code, const vm::CompileOptions& options, Label service);

}  // namespace tally::jit
