// What the virtual machine accepts at most. Canisters are held to the Internet Computer's rules as well.
#pragma once

#include "vm/support/integers.hpp"

namespace tally::vm::limits {

inline constexpr u64 kModuleBytes = u64{100} << 20;
inline constexpr u32 kTextNesting = 2'000;
inline constexpr u32 kSections = 10'000;
inline constexpr u32 kTypes = 1'000'000;
inline constexpr u32 kFunctions = 1'000'000;
inline constexpr u32 kGlobals = 10'000;
inline constexpr u32 kTables = 100;
inline constexpr u32 kSegments = 100'000;
inline constexpr u32 kImports = 100'000;
inline constexpr u32 kExports = 100'000;
/// Parameters, and results, of one function or block type.
inline constexpr u32 kArity = 1'000;
/// Locals of one function, parameters included.
inline constexpr u32 kLocals = 50'000;
inline constexpr u32 kOperands = 1'000'000;
/// Values that a module's calls, blocks and branches move, and locals that it declares, beyond a share for each byte.
/// Without it a few bytes could name a thousand values again and again, and compiling would not be linear.
inline constexpr u64 kValueMoves = 10'000'000;
inline constexpr u64 kValueMovesPerByte = 4;
/// Entries of all of an instance's own tables together.
inline constexpr u64 kTableEntries = 10'000'000;
inline constexpr u64 kMemoryBytes32 = u64{4} << 30;
inline constexpr u64 kMemoryBytes64 = u64{6} << 30;
/// The call stack, in bytes of frames as `Body::frame_bytes` defines them.
inline constexpr u64 kStackBytes = u64{8} << 20;
/// Executions inside one another, through host functions or calls between linked instances.
inline constexpr u32 kNestedExecutions = 128;

}  // namespace tally::vm::limits
