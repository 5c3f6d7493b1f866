// The instructions of TALLY_BULK_OPS, which every engine leaves to this one implementation.
// The counter is in the meter while they run.
#pragma once

#include "vm/body/body.hpp"
#include "vm/exec/execution.hpp"

namespace tally::vm {

/// How many operands such an instruction takes, and whether it leaves a result (of type `instr.type`).
constexpr u32 bulk_operand_count(Op op) { return op == Op::table_copy ? 3 : info(op).operand_count; }
constexpr bool bulk_has_result(Op op) { return op == Op::ref_func || info(op).result != 0; }

/// Finds the operands in `values`, first to last, and leaves the result in `values[0]`.
Trap run_bulk(Execution& execution, const Instr& instr, Value* values) noexcept;

/// The two that are run most can also be called directly.
Trap memory_copy(Execution& execution, u64 to, u64 from, u64 bytes) noexcept;
Trap memory_fill(Execution& execution, u64 to, u64 byte, u64 bytes) noexcept;

}  // namespace tally::vm
