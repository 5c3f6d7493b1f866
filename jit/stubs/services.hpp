// What compiled code asks of the host. Each runs on the native stack, with the counter spilled to the meter.
#pragma once

#include <span>

#include "jit/x64/convention.hpp"

namespace tally::jit {

/// These keep every register that they do not name, so they can be called from anywhere in a function.
enum class Service : u8 {
  /// Entered from the fault handler, as if the faulting instruction's first byte had called it.
  fault,
  end_slice,
  /// rdi, rsi and rdx: the operands.
  memory_copy,
  memory_fill,
  /// rax: the table and, in the high half, the type. kTableIndex: the index. Gives a FunctionRecord in rax.
  resolve,
  /// Called as a function is, in place of what `resolve` found in another instance.
  call_foreign,
  /// rax: a FunctionRecord. Gives in rax its code, and for the second its code without inlining.
  compile,
  compile_without_inlining,
  /// rax: an opcode of one operand, which is in the vector scratch register. Gives the result in rax.
  compute,
  /// rax: a function and, in the high half, its probes. r13: its highest call number. Gives its node under the current
  /// one in rax.
  profile_child,
  /// rax: the position of the running function among the allocator's, or the evaluator's.
  reported_call,
};
inline constexpr u32 kServiceCount = static_cast<u32>(Service::reported_call) + 1;

/// What `end_slice` gives in place of a trap when the execution is to pause.
inline constexpr auto kPause = static_cast<vm::Trap>(vm::kTrapCount);

using ServiceFunction = vm::Trap (*)(vm::Execution&, SavedRegisters&) noexcept;
ServiceFunction function_of(Service service);
/// What Stubs::barriers call. rax: an address. The context has the reach.
ServiceFunction barrier_function(bool is_write);

/// These three are called through Stubs::call_host. The second is for a module whose table 0
/// cannot grow, and so needs no `refresh_table`. `head` and `value` are the two halves of an Instr.
vm::Trap call_import(vm::Execution& execution, u32 function, vm::Value* values) noexcept;
vm::Trap call_import_with_fixed_table(vm::Execution& execution, u32 function, vm::Value* values) noexcept;
vm::Trap call_bulk(vm::Execution& execution, u64 head, u64 value) noexcept;

/// These copy values to and from the registers and transfer cells in which a call passes them.
void pass_values(std::span<const vm::ValType> types, const vm::Value* values, SavedRegisters& saved, u8* base);
void take_values(std::span<const vm::ValType> types, vm::Value* values, SavedRegisters& saved, u8* base);

/// Copies the address and size of table 0 to the Context, since host code may have grown it.
void refresh_table(const vm::Execution& execution);

/// The two ways of metering through a call. Each gives what is left, and touches no vector register.
i64 debit(i64* counter, i64 instructions) noexcept;

class CounterInterface {
 public:
  /// Compiled code calls it as the first entry of the virtual table.
  virtual i64 debit(i64 instructions) noexcept = 0;

 protected:
  ~CounterInterface() = default;
};

class ContextCounter final : public CounterInterface {
 public:
  explicit ContextCounter(i64& counter) : counter_(counter) {}
  i64 debit(i64 instructions) noexcept override;

 private:
  i64& counter_;
};

}  // namespace tally::jit
