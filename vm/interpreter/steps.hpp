// The interpreter's own code: what the translator writes and the machine runs.
#pragma once

#include <array>
#include <vector>

#include "vm/body.hpp"
#include "vm/execution.hpp"

namespace tally::vm::interpreter {

/// Operands and results are slots, given in bytes from the start of the frame.
struct Step {
  const void* handler = nullptr;
  u32 a = 0;
  /// The result's slot, a store's offset, or a branch's distance in bytes.
  i32 to = 0;
  /// Together, an immediate of 64 bits. A branch debits `charge` if it is taken, and a call or a return always.
  u32 b = 0;
  i32 charge = 0;

  [[nodiscard]] u64 wide() const { return b | u64{static_cast<u32>(charge)} << 32; }
  void set_wide(u64 value) {
    b = static_cast<u32>(value);
    charge = static_cast<i32>(value >> 32);
  }
};

/// Where the first and the second operand are: in a slot, in the accumulator, or in the step.
enum Form : u8 { slot_slot, acc_slot, slot_acc, slot_imm, acc_imm, kForms };

// A step that has `data` is followed by one that only holds sixteen bytes, from its `a` on.
#define TALLY_BASIC_STEPS(X)                                                                         \
  X(unreachable)                                                                                     \
  X(debit) /* Of `wide`. */                                                                          \
  X(test)  /* Debits `charge`, and may end the slice. */                                             \
  X(jump)                                                                                            \
  X(table)         /* Picks one of the b + 1 jumps that follow. */                                   \
  X(call)          /* `a` is the callee's frame, `b` the function, `to` the distance to it. */       \
  X(call_indirect) /* `b` is the slot of the index; data: the Instr. */                              \
  X(call_slowly)   /* An import, or any tail call; data: the Instr. */                               \
  X(return_one)                                                                                      \
  X(return_many) /* `b` values from `a` on. */                                                       \
  X(copy)                                                                                            \
  X(copy_vector)                                                                                     \
  X(constant)                                                                                        \
  X(vector_constant) /* Data: the vector. */                                                         \
  X(select)          /* `charge` is the slot of the condition. */                                    \
  X(select_vector)                                                                                   \
  X(global_get) /* `b` is the global. */                                                             \
  X(global_set)                                                                                      \
  X(vector_global_get)                                                                               \
  X(vector_global_set)                                                                               \
  X(compute)     /* `charge` is a third slot; data: a Computation's immediate, and it as handler. */ \
  X(vector_load) /* As a scalar load or store. */                                                    \
  X(vector_store)                                                                                    \
  X(access) /* Any load or store; data: the Instr. */                                                \
  X(bulk)   /* The operands start at `a`; data: the Instr. */

/// Tests that a branch can make itself, each with its opposite.
// clang-format off
#define TALLY_WIDTH_TESTS(X, T) \
  X(T##_eq, T##_ne) X(T##_lt_s, T##_ge_s) X(T##_lt_u, T##_ge_u) X(T##_gt_s, T##_le_s) X(T##_gt_u, T##_le_u) \
  X(T##_ne, T##_eq) X(T##_ge_s, T##_lt_s) X(T##_ge_u, T##_lt_u) X(T##_le_s, T##_gt_s) X(T##_le_u, T##_gt_u)
// clang-format on
#define TALLY_BRANCH_TESTS(X) TALLY_WIDTH_TESTS(X, i32) TALLY_WIDTH_TESTS(X, i64)

struct Handlers {
#define X(name) const void* name = nullptr;
  TALLY_BASIC_STEPS(X)
#undef X
  /// By opcode, for scalar instructions, loads and stores; null where there is none.
  std::array<std::array<const void*, kForms>, kVectorOps> scalar{};
  std::array<std::array<const void*, kForms>, kVectorOps> branch{};
};

const Handlers& handlers();

/// A function starts with a step that is not run: `a` and `b` are the bytes of its parameters and of all its locals,
/// `to` is its frame's nominal size and `charge` its first segment's price.
struct Program {
  std::vector<Step> steps;
  /// For each step, what is charged by then and not debited yet; a trap settles it.
  std::vector<i32> pending;
  /// Of each function that the module defines.
  std::vector<u32> starts;
};

Program translate(const Module& module, const CodeOptions& options);

Status start(Execution& execution, const Program& program, u32 function) noexcept;
Status resume(Execution& execution) noexcept;

}  // namespace tally::vm::interpreter
