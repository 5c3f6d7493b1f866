// The ways in which an execution can fail.
#pragma once

#include <string_view>

#include "vm/support/integers.hpp"

namespace tally::vm {

enum class Trap : u8 {
  none,
  unreachable,
  memory_out_of_bounds,
  table_out_of_bounds,
  null_function,
  wrong_signature,
  divide_by_zero,
  integer_overflow,
  invalid_conversion,
  stack_overflow,
  out_of_instructions,
  /// The memory grew past `ExecutionOptions::memory_limit`.
  memory_limit,
  /// A host function refused, and keeps its own account of why.
  host,
};
inline constexpr u32 kTrapCount = static_cast<u32>(Trap::host) + 1;

/// In the words of the WebAssembly specification, where it has any.
constexpr std::string_view describe(Trap trap) {
  switch (trap) {
    case Trap::unreachable: return "unreachable";
    case Trap::memory_out_of_bounds: return "out of bounds memory access";
    case Trap::table_out_of_bounds: return "out of bounds table access";
    case Trap::null_function: return "uninitialized element";
    case Trap::wrong_signature: return "indirect call type mismatch";
    case Trap::divide_by_zero: return "integer divide by zero";
    case Trap::integer_overflow: return "integer overflow";
    case Trap::invalid_conversion: return "invalid conversion to integer";
    case Trap::stack_overflow: return "call stack exhausted";
    case Trap::out_of_instructions: return "instruction limit exceeded";
    case Trap::memory_limit: return "memory limit exceeded";
    case Trap::host: return "trap in a host function";
    case Trap::none: break;
  }
  return "no trap";
}

}  // namespace tally::vm
