// The register convention, and what compiled code finds beside its memory. jit/regalloc/frame.hpp has the stack's
// layout.
//
// An i32 in a register is zero-extended. A call may change every register but the three that are named first.
#pragma once

#include <array>
#include <cstddef>

#include "jit/x64/operand.hpp"
#include "vm/exec/call_tree.hpp"
#include "vm/exec/execution.hpp"

namespace tally::jit {

/// Instructions left in the slice.
inline constexpr Reg kCounter = r15;
inline constexpr Reg kMemoryBase = r14;
/// The table of the chunks' states. Its address ends in a byte that barriers need as a constant too.
inline constexpr Reg kStates = r12;
/// Never allocated, and never live from one WebAssembly instruction to the next.
inline constexpr Reg kScratch = rax;
inline constexpr Reg kVectorScratch = xmm15;

inline constexpr RegSet kGeneralRegs =
    0xffff & ~(bit(kCounter) | bit(kMemoryBase) | bit(kStates) | bit(kScratch) | bit(rsp));
inline constexpr RegSet kVectorRegs = 0xffff'0000 & ~bit(kVectorScratch);

inline constexpr std::array kGeneralArguments{rdi, rsi, rdx, rcx, r8, r9, r10, r11};
inline constexpr u32 kVectorArguments = 8;
/// Holds the index of an indirect call.
inline constexpr Reg kTableIndex = rbx;

/// The n-th value of the buffer for what does not travel in registers.
constexpr Arg transfer_cell(u32 n, u8 size) {
  return mem(kMemoryBase, vm::layout::kEngineScratch + i64{n} * i64{sizeof(vm::Value)}, size);
}

/// Gives each of a function's arguments its place, in order. Results travel the same way.
class Passing {
 public:
  Arg next(vm::ValType type) {
    const u8 size = size_of(type);
    if (uses_vector_register(type)) {
      if (vectors_ < kVectorArguments) return reg(static_cast<Reg>(xmm0 + take(vectors_)), size);
    } else if (general_ < kGeneralArguments.size()) {
      return reg(kGeneralArguments[take(general_)], size);
    }
    return transfer_cell(take(cells_), size);
  }

 private:
  /// Gives the number of the next place of one kind, and counts it as used.
  static u32 take(u32& used) { return used++; }

  u32 general_ = 0;
  u32 vectors_ = 0;
  u32 cells_ = 0;
};

/// One for each function, at the start of the code space. A table's entry points to it. Whoever calls through it puts
/// its address in the scratch register, for the stub that stands in for code that has not been compiled yet.
struct FunctionRecord {
  /// By vm::Tracking.
  std::array<const u8*, vm::kTrackingCount> code;
  u64 function;
};

/// The size of an access, and the distances from its address to the first and the last byte of its barrier's range.
struct Reach {
  u8 size;
  u8 to_first;
  u16 to_last;
};

class CounterInterface;

/// Written whenever an execution starts or resumes, at layout::kEngineWords from the memory's base.
struct Context {
  vm::Execution* execution;
  /// Where the counter is spilled: the meter, in its owner's call-context record.
  i64* meter_left;
  void* native_stack;
  /// While the host runs: the execution's stack, and on it the address that the host returns to.
  u8* suspended_stack;
  const u8** return_address;
  vm::Value* const* globals;
  vm::CallTree::Cursor* cursor;
  union {
    /// The counter, unless it is kept in its register.
    i64 counter;
    /// The counts of the profile's current node. Code that is profiled has the counter in its register.
    u64* counts;
  };
  CounterInterface* counter_interface;
  /// Another instance's function, between an indirect call's check and the call.
  vm::Ref foreign_callee;
  /// Where a stub keeps the scratch register for a moment.
  u64 scratch;
  // Compiled code uses the rest most, so it lies nearest to the base, where a displacement takes one byte.
  const u8* stack_limit;
  /// For a function with inlined calls: so much higher that none of them can reach the other limit.
  const u8* inlining_limit;
  /// The entries and the size of table 0, which indirect calls read.
  const vm::Table::Entry* table_entries;
  u64 table_size;
  /// What a barrier's slow path tells its service.
  Reach reach;

  static Context& of(const vm::Execution& execution) {
    return *reinterpret_cast<Context*>(execution.memory().base() + vm::layout::kEngineWords);
  }
};
static_assert(vm::layout::kEngineWords + i32{sizeof(Context)} <= vm::layout::kSize);

#define TALLY_CONTEXT(field) mem(kMemoryBase, vm::layout::kEngineWords + i64{offsetof(Context, field)})

inline constexpr Arg kMemorySize = mem(kMemoryBase, vm::layout::kSize);

/// The state of the chunk whose number is in `chunk`.
constexpr Arg chunk_state(Reg chunk) { return indexed(kStates, chunk, 0, 0, 1); }
/// A shift takes only the low bits of its count. With the count in a register, it needs no move to keep its operand.
inline constexpr Arg kChunkShiftCount = reg(kStates);
/// The processor fuses a comparison with its jump only if it has no immediate beside its displacement.
inline constexpr Arg kWritableByte = reg(kStates, 1);
static_assert((vm::layout::kChunkStates & 0xff) == vm::layout::kChunkShift &&
              (vm::layout::kChunkStates & 0xff) == vm::layout::kWritable);
/// After a state has been compared with kWritableByte: whether the access may go ahead.
constexpr Cond state_allows(bool is_write) { return is_write ? Cond::equal : Cond::above_equal; }

/// What a stub leaves on the execution's stack while the host runs, or the execution is paused.
struct SavedRegisters {
  std::array<u64, 16> general;
  std::array<vm::Value, 16> vector;
  const u8* return_address;
};

}  // namespace tally::jit
