// Turns one function after another into machine code, in a single pass over its analysed body.
#pragma once

#include <array>
#include <vector>

#include "jit/entry/stubs.hpp"
#include "jit/regalloc/allocator.hpp"

namespace tally::jit {

/// From this position until the next site's, the code is `function`'s and still owes the counter `pending`.
struct Site {
  Position position;
  u32 function;
  i32 pending;
};

/// Where the code of one instruction begins.
struct Note {
  Position position;
  u32 instruction;
};

class Compiler {
 public:
  /// `entries` has a label for each function.
  Compiler(const vm::Module& module, const vm::CodeOptions& options, Assembler& code, const Stubs& stubs,
           const std::vector<Label>& entries);

  /// `notes` may be null.
  void compile(const vm::Body& body, std::vector<Note>* notes);
  void compile_import(u32 function);

  /// Of the hot section and of the cold.
  std::array<std::vector<Site>, 2> sites;

 private:
  using Instr = vm::Instr;
  using Op = vm::Op;
  using ValType = vm::ValType;

  /// A comparison that is not emitted until its user has made ready, since that may change the flags.
  struct Test {
    InstId id;
    Arg a;
    Arg b;
    Cond cond;
  };

  /// A block that is open. The first edge to its label decides where everything is there, and later ones conform.
  struct Join {
    u32 block = 0;
    Label label = Label::none;
    RegisterState state{};
    i32 pending = 0;
    /// Of a single value; several go in their slots.
    Reg value = no_reg;
    /// The innermost loop around its label, among the joins; 0 for none.
    u32 loop = 0;
    u32 outer_loop = 0;
    /// Of a loop whose first back edge is still to come: where its entry and its head hold their prices.
    Position entry_price = 0;
    Position head_price = 0;
    i32 entry_pending = 0;
    i32 first_segment = 0;

    Label else_label = Label::none;
    RegisterState else_state{};
    i32 else_pending = 0;
    /// The branch table that `table_label` was made for.
    u32 table_at = 0;
    Label table_label = Label::none;
  };

  // function.cpp
  void lower(const Instr& instr);
  void prologue();
  void leave_frame();
  void variable(const Instr& instr);
  [[nodiscard]] const Instr& ahead(u32 distance = 1) const { return body_->code[position_ + distance]; }
  const Instr& take_next();
  void mark_site();
  void trap(vm::Trap trap);
  void trap_if(Cond cond, vm::Trap trap);
  void call_service(Service service);

  // counter.cpp
  void charge(const Instr& instr);
  void debit(i64 instructions);
  /// Debits what is pending, all but `kept`.
  void settle(i32 kept = 0) { debit(std::exchange(pending_, kept) - i64{kept}); }
  void test_counter();
  void charge_loop_head(Join& loop);
  void adopt_back_edge(Join& loop);
  void enter_profile();
  void leave_profile();

  // control.cpp
  Join& open(u32 block);
  void open_loop(u32 block);
  void open_if(u32 block, Test test);
  void else_arm();
  void end(u32 block);
  void arrive(const Join& join);
  void fix_label(Join& join, bool is_conditional);
  void plan_edge(Join& join, bool is_conditional);
  void jump_to(Join& join);
  void branch(u32 block);
  void branch_if(u32 block, Test test);
  void branch_table(const Instr& instr);
  Test pop_condition();
  void use_test(Test test);
  void emit_test(const Test& test) { code_.emit(test.id, test.a, test.b); }
  void select(ValType type, Test test);

  // calls.cpp
  void plan_passing(std::span<const ValType> types, u32 above = 0);
  void clear_for_call(u32 operands);
  void return_values();
  void call(const Instr& instr);
  void find_indirect_callee(const Instr& instr);
  void bulk(const Instr& instr);

  // memory.cpp
  Arg address(const Instr& instr, bool is_write);
  void barrier(const Arg& place, u32 bytes, bool is_write);
  bool fuse_load(const Instr& instr, const Arg& from);
  void load(const Instr& instr);
  void store(const Instr& instr);

  // integer.cpp
  void scalar(const Instr& instr);
  bool fuse_and_not(ValType type);
  void binary(InstId id, ValType type);
  void add(ValType type);
  void multiply(ValType type);
  void shift(const Instr& instr, InstId by_constant, InstId by_register);
  bool fuse_scaled_add(ValType type, u8 shift);
  void rotate(ValType type, bool is_left);
  void divide(ValType type, bool is_signed, bool is_remainder);
  bool divide_by_constant(ValType type, bool is_signed, bool is_remainder);
  void compare(Cond cond);
  void unary(InstId id, ValType type, u8 from_bytes);
  void resize_integer(ValType type);

  // floats.cpp
  void floating(const Instr& instr);
  void float_binary(InstId id, ValType type);
  void float_unary(InstId id, ValType type, const Arg& mode = {});
  void float_sign(InstId id, ValType type, bool of_magnitude);
  void float_extreme(ValType type, bool is_min);
  void float_compare(Cond cond, bool swapped);
  void copysign(ValType type);
  void truncate(const Instr& instr, bool is_signed);
  void convert(ValType type, bool is_signed);
  void reinterpret(ValType type);

  // vector.cpp and vector_lanes.cpp
  void vector(const Instr& instr);
  void vector_sequence(const Instr& instr);
  void vector_floats(const Instr& instr);
  bool vector_lanes(const Instr& instr);
  void vector_shift(const Instr& instr);
  void shuffle(const vm::Value& pattern);
  Arg splat_constant(u64 lane, u32 lane_bytes);

  const vm::Module& module_;
  const vm::CodeOptions& options_;
  const bool exact_barriers_;
  Assembler& code_;
  const Stubs& stubs_;
  const std::vector<Label>& entries_;
  Liveness liveness_;
  Allocator values_;
  Moves moves_;

  const vm::Body* body_ = nullptr;
  u32 function_ = 0;
  u32 position_ = 0;
  bool reachable_ = true;
  /// Charged by the segments so far, and not debited yet.
  i32 pending_ = 0;
  std::vector<Join> joins_;
  /// By block.
  std::vector<u32> join_of_;
  u32 loop_ = 0;
  /// The function's latest stub for each trap, and what was pending there.
  std::array<std::pair<Label, i32>, vm::kTrapCount> trap_stubs_{};
};

}  // namespace tally::jit
