// Choosing the kind of step for an instruction. Instructions that give the same bits share one, so that fewer pairs of
// kinds cover more of a program. A slot holds an i32 zero-extended, which is what makes many of them alike.
#pragma once

#include "vm/interpreter/steps.hpp"

namespace tally::vm::interpreter {

// clang-format off

/// The instruction's kind in the form `slot_slot`. `has_steps(op)` must hold.
constexpr Kind kind_of(Op op) {
  switch (op) {
#define X(name, ...) case Op::name: return Kind::name##_slot_slot;
    TALLY_SCALAR_OPS(X) TALLY_VECTOR_STEP_OPS(X) TALLY_LOAD_OPS(X) TALLY_STORE_OPS(X)
#undef X
    default: return Kind::unreachable;
  }
}

constexpr Kind branch_kind_of(Op test) {
  switch (test) {
#define X(name, ...) case Op::name: return Kind::if_##name##_slot_slot;
    TALLY_BRANCH_TESTS(X)
#undef X
    default: return Kind::unreachable;
  }
}

/// The negation of a test that a branch can make, and `nop` for any other instruction.
constexpr Op opposite(Op test) {
  switch (test) {
#define X(name, other) case Op::name: return Op::other;
    TALLY_BRANCH_TESTS(X)
#undef X
    default: return Op::nop;
  }
}

/// The instruction that gives the same with its operands exchanged, or `nop`. Float sums and products qualify because
/// any NaN that they give is the canonical one.
constexpr Op mirrored(Op op) {
  switch (op) {
#define X(T) \
    case Op::T##_lt_s: return Op::T##_gt_s; case Op::T##_gt_s: return Op::T##_lt_s; \
    case Op::T##_lt_u: return Op::T##_gt_u; case Op::T##_gt_u: return Op::T##_lt_u; \
    case Op::T##_le_s: return Op::T##_ge_s; case Op::T##_ge_s: return Op::T##_le_s; \
    case Op::T##_le_u: return Op::T##_ge_u; case Op::T##_ge_u: return Op::T##_le_u; \
    case Op::T##_eq: case Op::T##_ne: case Op::T##_add: case Op::T##_mul: \
    case Op::T##_and: case Op::T##_or: case Op::T##_xor: return op;
    X(i32) X(i64)
#undef X
    case Op::f32_add: case Op::f32_mul: case Op::f64_add: case Op::f64_mul:
    case Op::f32x4_add: case Op::f32x4_mul: case Op::f64x2_add: case Op::f64x2_mul:
    case Op::i8x16_add: case Op::i16x8_add: case Op::i32x4_add: case Op::i64x2_add:
    case Op::v128_and: case Op::v128_or: case Op::v128_xor: return op;
    default: return Op::nop;
  }
}

/// The instruction whose steps serve for this one.
constexpr Op stand_in(Op op) {
  switch (op) {
    case Op::i32_and: return Op::i64_and;
    case Op::i32_or: return Op::i64_or;
    case Op::i32_xor: return Op::i64_xor;
    case Op::i32_eq: return Op::i64_eq;
    case Op::i32_ne: return Op::i64_ne;
    case Op::i32_lt_u: return Op::i64_lt_u;
    case Op::i32_gt_u: return Op::i64_gt_u;
    case Op::i32_le_u: return Op::i64_le_u;
    case Op::i32_ge_u: return Op::i64_ge_u;
    case Op::i64_load8_u: return Op::i32_load8_u;
    case Op::i64_load16_u: return Op::i32_load16_u;
    case Op::i64_load32_u: return Op::i32_load;
    case Op::i64_store8: return Op::i32_store8;
    case Op::i64_store16: return Op::i32_store16;
    case Op::i64_store32: return Op::i32_store;
    default: return op;
  }
}

constexpr bool changes_no_bit(Op op) {
  switch (op) {
    case Op::i64_extend_i32_u:
    case Op::i32_reinterpret_f32: case Op::i64_reinterpret_f64:
    case Op::f32_reinterpret_i32: case Op::f64_reinterpret_i64: return true;
    default: return false;
  }
}

constexpr bool tests_for_zero(Op op) { return op == Op::i32_eqz || op == Op::i64_eqz || op == Op::ref_is_null; }

/// Whether an instruction has steps of its own, or else goes through its Computation. Those that call the C library on
/// a baseline processor have none, since a call would make all handlers keep their registers on the stack.
constexpr bool has_steps(Op op) {
  switch (op) {
    case Op::i32_popcnt: case Op::i64_popcnt:
    case Op::f32_ceil: case Op::f32_floor: case Op::f32_trunc: case Op::f32_nearest:
    case Op::f64_ceil: case Op::f64_floor: case Op::f64_trunc: case Op::f64_nearest: return false;
    TALLY_VECTOR_STEP_OPS(TALLY_CASE) return true;
    default: return static_cast<u16>(op) < kVectorOps || (info(op).access_bytes() != 0 && !info(op).accesses_lane());
  }
}

/// These two say whether the translator ever picks that form. The others get no handler, which saves compile time.
constexpr bool has_form(Op op, Form form) {
  if (!has_steps(op) || stand_in(op) != op || changes_no_bit(op) || tests_for_zero(op)) return false;
  if (info(op).operand_count == 1) return form >= slot_imm;
  if (form == slot_acc) return mirrored(op) == Op::nop;
  return form < slot_imm || info(op).operands[1] != 'v';
}
constexpr bool has_branch_form(Op test, Form form) { return form >= slot_imm || has_form(test, form); }

/// The scalar steps that an instruction on one lane is made of, by the logarithm of the lane's bytes.
struct LaneSteps {
  Op load;
  Op store;
  Op extract;
  Kind replace;
};
inline constexpr std::array<LaneSteps, 4> kLaneSteps{{
    {Op::i32_load8_u, Op::i32_store8, Op::i8x16_extract_lane_u, Kind::replace_lane8},
    {Op::i32_load16_u, Op::i32_store16, Op::i16x8_extract_lane_u, Kind::replace_lane16},
    {Op::i32_load, Op::i32_store, Op::i32x4_extract_lane, Kind::replace_lane32},
    {Op::i64_load, Op::i64_store, Op::i64x2_extract_lane, Kind::replace_lane64},
}};

constexpr const LaneSteps& lane_steps_of(Op op) {
  switch (info(op).immediate) {
    case Immediate::lane16: case Immediate::access1_lane: return kLaneSteps[0];
    case Immediate::lane8: case Immediate::access2_lane: return kLaneSteps[1];
    case Immediate::lane4: case Immediate::access4_lane: return kLaneSteps[2];
    default: return kLaneSteps[3];
  }
}

// clang-format on

}  // namespace tally::vm::interpreter
