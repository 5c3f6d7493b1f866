// From an engine's backtrace to the frames that people read.
#pragma once

#include <span>

#include "runtime/code/program.hpp"
#include "tally/record.hpp"
#include "vm/exec/execution.hpp"

namespace tally::runtime {

/// Adds names, lines, and the functions that the canister's compiler inlined. `is_at_limit` says that the innermost
/// frame was stopped as a segment began, and not by one of its instructions.
std::vector<TrapFrame> trap_frames(const Program& program, std::span<const vm::BacktraceFrame> backtrace,
                                   bool is_at_limit);

/// For a trap that the code asked for: marks the innermost frames that only carried it out. One frame always stays.
void mark_machinery(std::span<TrapFrame> frames);

}  // namespace tally::runtime
