// Turns one function after another into machine code, in a single pass over its plan.
//
// An instruction's lowering pops its operands from the Allocator, asks it for a result's register, and emits. One that
// also does the work of the instructions after it takes those with `take_next`.
#pragma once

#include <map>
#include <vector>

#include "jit/lower/barriers.hpp"
#include "jit/lower/counter.hpp"
#include "jit/lower/probes.hpp"
#include "jit/regalloc/allocator.hpp"

namespace tally::jit {

inline constexpr Arg kWholeVectorScratch = reg(kVectorScratch, 16);
inline constexpr auto kV128 = vm::ValType::v128;

/// Where the code of one instruction of the plan begins.
struct ListingNote {
  Position position;
  u32 instruction;
};

/// A call or tail call of a known function. One whose callee has no code yet goes to a thunk, which has it compiled.
struct DirectCall {
  Position end;
  u32 callee;
  bool is_waiting;
};

class Compiler {
 public:
  /// The space starts with a FunctionRecord for each function.
  Compiler(const vm::Module& module, const vm::CompileOptions& options, Assembler& code, CodeSpace& space,
           const Stubs& stubs);

  /// Each adds a function to the space, with an assembler that has just been reset. `notes` may be null.
  CompiledFunction compile(const Plan& plan, Variant variant, std::vector<ListingNote>* notes);
  CompiledFunction compile_import(u32 function, Variant variant);
  /// The direct calls in the function that was compiled last.
  [[nodiscard]] const std::vector<DirectCall>& direct_calls() const { return direct_calls_; }

 private:
  using Instr = vm::Instr;
  using Op = vm::Op;
  using ValType = vm::ValType;

  /// A comparison that has not been emitted yet. The branch or select that uses it first emits its own moves and
  /// charges, since those may change the flags.
  struct Test {
    Inst inst;
    Arg a;
    Arg b;
    Cond cond;
  };

  /// A branch out of a rare arm that was compiled before any other edge to its label. It waits for the block's end, so
  /// that it conforms to the usual path rather than the reverse. Its values are in their slots.
  struct LateEdge {
    Label start;
    RegisterState state;
    i32 pending;
  };

  /// An open block whose label some edge leads to. The first edge chooses which registers hold what at the label, and
  /// how much is pending there. Later edges move their values to match.
  struct Join {
    u32 block = 0;
    /// The operands beneath its parameters.
    u32 height = 0;
    Label label = Label::none;
    RegisterState state{};
    i32 pending = 0;
    /// The register for the label's value, if it takes just one. Several go in their slots.
    Reg value = no_reg;
    /// The innermost loop around its label, among the joins; 0 for none.
    u32 loop = 0;
    u32 outer_loop = 0;
    Counter::LoopDebits debits{};
    std::vector<LateEdge> late_edges{};

    /// What holds where the second arm of an `if` starts.
    Label else_label = Label::none;
    RegisterState else_state{};
    i32 else_pending = 0;
    /// The branch table that `table_label` was made for.
    u32 table_at = 0;
    Label table_label = Label::none;
  };

  enum class Shift : u8 { left, right_signed, right_unsigned };

  [[nodiscard]] bool has(Optimisation one) const { return optimisations_.has(one); }

  // function.cpp
  void lower(const Instr& instr);
  void prologue();
  void leave_frame();
  void push_constant(ValType type, vm::Value value);
  void probe(const Instr& instr);
  void access_global(const Instr& instr);
  [[nodiscard]] const Instr& ahead(u32 distance = 1) const { return body_->code[position_ + distance]; }
  const Instr& take_next();
  [[nodiscard]] Label record_of(u32 function);

  // blocks.cpp
  Join& open_join(u32 block);
  void open_block(u32 block);
  void open_loop(u32 block);
  void open_if(u32 block, Test test);
  void else_arm();
  void start_second_arm(Join& join);
  void end_rare_arm(Join& join);
  void end(u32 block);
  void close_join(Join& join);
  void go_on_with(const Join& join, const RegisterState& state, std::span<const ValType> types, i32 pending);

  // branches.cpp
  void choose_label_state(Join& join, bool is_conditional);
  void plan_edge(Join& join, bool is_conditional);
  void plan_values(const Join& join);
  void fall_into(Join& join);
  void jump_to(Join& join);
  void take_edge(u32 block);
  [[nodiscard]] bool leaves_rare_arm(u32 block) const;
  void branch(u32 block);
  void branch_if(u32 block, Test test);
  void branch_table(const Instr& instr);

  // comparisons.cpp
  Test pop_condition();
  Test test_of(Arg value, ValType type);
  [[nodiscard]] bool is_tested_next() const;
  void use_test(Test test);
  void emit_test(const Test& test) { code_.emit(test.inst, test.a, test.b); }
  void select(ValType type, Test test);
  void compare(Cond cond);
  bool fuse_mask_test(ValType type);
  bool fuse_low_bit_test(ValType type);

  // calls.cpp
  void plan_passing(std::span<const ValType> types, u32 above = 0);
  RegisterState prepare_call(u32 operands);
  void return_values();
  void call(const Instr& instr);
  void call_directly(u32 callee, bool is_tail);
  void find_indirect_callee(const Instr& instr);
  void bulk(const Instr& instr);

  // copies.cpp
  void copy_or_fill(const Instr& instr);
  void call_short_copy(Op op, const std::array<Arg, 3>& operands);
  void inline_copy_or_fill(Op op, u32 length);

  // memory.cpp
  MemoryOperand address(const Instr& instr);
  bool fuse_load(const Instr& instr, const MemoryOperand& from);
  void load(const Instr& instr);
  void store_pending_nan(const Instr& instr, PendingNan shape);
  void store(const Instr& instr);

  // integer.cpp
  void scalar(const Instr& instr);
  bool fuse_and_not(ValType type);
  bool mask_low_half(ValType type);
  void binary(Inst inst, ValType type);
  void add(ValType type);
  void multiply(ValType type);
  void shift(ValType type, Inst by_constant, Inst by_register);
  bool fuse_scaled_add(ValType type, u8 shift);
  void rotate(ValType type, bool is_left);
  void unary(Inst inst, ValType type, u8 from_bytes);
  void resize_integer(ValType type);

  // division.cpp
  void divide(ValType type, bool is_signed, bool is_remainder);
  bool divide_by_constant(ValType type, bool is_signed, bool is_remainder);

  // floats.cpp
  void floating(const Instr& instr);
  void float_binary(Inst inst, ValType type);
  void float_unary(Inst inst, ValType type, const Arg& mode = {});
  void float_sign(Inst inst, ValType type, bool of_magnitude);
  void float_extreme(ValType type, bool is_min);
  void float_compare(Cond cond, bool swapped);
  void copysign(ValType type);
  void truncate(const Instr& instr, bool is_signed);
  void convert(ValType type, bool is_signed);
  void reinterpret(ValType type);

  // vector.cpp and vector_lanes.cpp
  void vector(const Instr& instr);
  void vector_sequence(const Instr& instr);
  void vector_floats(const Instr& instr, u32 lane_bytes);
  bool vector_lanes(const Instr& instr);
  void vector_shift(u32 order, Shift shift);
  void shuffle(const vm::Value& pattern);
  Arg splat_constant(u64 lane, u32 lane_bytes);

  const vm::Module& module_;
  const vm::CompileOptions& options_;
  const Optimisations optimisations_;
  Assembler& code_;
  CodeSpace& space_;
  const Stubs& stubs_;
  Liveness liveness_;
  Frame frame_;
  Allocator values_;
  Moves moves_;
  Exits exits_;
  Counter counter_;
  Barriers barriers_;
  Probes probes_;

  const Plan* plan_ = nullptr;
  const vm::Body* body_ = nullptr;
  Variant variant_;
  u32 position_ = 0;
  bool reachable_ = true;
  std::vector<Join> joins_;
  /// By block: its place among the joins. The function's own, and a block that no branch names, have 0.
  std::vector<u32> join_of_;
  /// Among the joins: the innermost loop, and the `if` whose rare arm is being compiled. Each is 0 for none.
  u32 loop_ = 0;
  u32 rare_join_ = 0;
  std::vector<DirectCall> direct_calls_;
  /// By callee.
  std::map<u32, Label> thunks_;
};

}  // namespace tally::jit
