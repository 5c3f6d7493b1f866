// The kinds of step, as lists from which their enum and their handlers are made.
#pragma once

#include "vm/module/opcode_table.hpp"

// clang-format off

// "Data" is what does not fit in a step. It lies in the next one, which is never run, in the sixteen bytes from `a` on.
#define TALLY_BASIC_STEPS(X) \
  X(finish) \
  X(unreachable) \
  X(debit)             /* Debits the wide immediate. */ \
  X(test)              /* Debits `charge`, and may end the slice. */ \
  X(jump) \
  X(table)             /* Picks one of the b + 1 jumps that follow. */ \
  X(call)              /* `a` is the callee's frame, `b` the function, `to` the distance to it. */ \
  X(call_indirect)     /* `b` is the slot of the index; data: the Instr. */ \
  X(call_slowly)       /* An import, a tail call, or any call that is profiled; data: the Instr. */ \
  X(leave_profile)     /* Debits `charge`. A return follows. */ \
  X(count_segment)     /* `b` is the probe. */ \
  X(count_length)      /* The same, and `a` is the length. */ \
  X(count_deduction)   /* The same, but it subtracts. */ \
  X(note_call_site)    /* `b` is the site. */ \
  X(note_reported_value) /* `b` is its place, and `a` the value. */ \
  X(note_reported_call)  /* `b` is the function's position. */ \
  X(count_visit)       /* `b` is the slot. */ \
  X(return_none) \
  X(return_one) \
  X(return_acc) \
  X(return_many)       /* `b` values from `a` on. */ \
  X(clear)             /* The slots from `a` up to `b`. */ \
  X(copy) \
  X(copy_vector) \
  X(constant) \
  X(vector_constant)   /* Data: the vector. */ \
  X(select)            /* `third` is the slot of the condition. */ \
  X(select_acc) \
  X(select_vector) \
  X(global_get)        /* `b` is the global. */ \
  X(global_set) \
  X(vector_global_get) \
  X(vector_global_set) \
  X(add_offset)        /* Adds the wide immediate, and gives the largest address if that overflows. */ \
  X(replace_lane8)     /* `third` is the lane. */ \
  X(replace_lane16) \
  X(replace_lane32) \
  X(replace_lane64) \
  X(bitselect)         /* `third` is the slot of the mask. */ \
  X(compute_scalar)    /* Calls the Computation that is its data's handler; data: the immediate. */ \
  X(compute_vector) \
  X(bulk)              /* The operands start at `a`; data: the Instr. */

/// Tests that a branch can make itself, each with its opposite.
#define TALLY_WIDTH_TESTS(X, T) \
  X(T##_eq, T##_ne) X(T##_lt_s, T##_ge_s) X(T##_lt_u, T##_ge_u) X(T##_gt_s, T##_le_s) X(T##_gt_u, T##_le_u) \
  X(T##_ne, T##_eq) X(T##_ge_s, T##_lt_s) X(T##_ge_u, T##_lt_u) X(T##_le_s, T##_gt_s) X(T##_le_u, T##_gt_u)
#define TALLY_BRANCH_TESTS(X) TALLY_WIDTH_TESTS(X, i32) TALLY_WIDTH_TESTS(X, i64)

/// The vector instructions that take SSE2 only a few of its own, each with its function in vectors.hpp.
#define TALLY_INTEGER_LANE_OPS(X, V, S, U) \
  X(V##_add, add<U>) X(V##_sub, sub<U>) X(V##_neg, neg<U>) X(V##_splat, splat<U>) X(V##_shl, shl<U>) \
  X(V##_shr_u, shr<U>) X(V##_bitmask, bitmask<S>) X(V##_abs, magnitude<U>)
#define TALLY_NARROW_LANE_OPS(X, V, S, U) \
  X(V##_eq, eq<S>) X(V##_ne, ne<S>) X(V##_all_true, all_true<S>) \
  X(V##_lt_s, lt<S>) X(V##_gt_s, gt<S>) X(V##_le_s, le<S>) X(V##_ge_s, ge<S>) X(V##_shr_s, shr<S>) \
  X(V##_lt_u, lt<U>) X(V##_gt_u, gt<U>) X(V##_le_u, le<U>) X(V##_ge_u, ge<U>) \
  X(V##_min_s, lesser<S>) X(V##_max_s, greater<S>) X(V##_min_u, lesser<U>) X(V##_max_u, greater<U>)
#define TALLY_FLOAT_LANE_OPS(X, V, F) \
  X(V##_add, add<F>) X(V##_sub, sub<F>) X(V##_mul, mul<F>) X(V##_div, div<F>) X(V##_neg, neg<F>) \
  X(V##_eq, eq<F>) X(V##_ne, ne<F>) X(V##_lt, lt<F>) X(V##_gt, gt<F>) X(V##_le, le<F>) X(V##_ge, ge<F>) \
  X(V##_pmin, lesser<F>) X(V##_pmax, greater<F>) X(V##_splat, splat<F>) X(V##_extract_lane, extract<F, F>) \
  X(V##_abs, magnitude<F>) X(V##_sqrt, root<F>) X(V##_min, minimum<F>) X(V##_max, maximum<F>)
#define TALLY_WIDENING_OPS(X, W, V, S, U) \
  X(W##_extend_low_##V##_s, extend<S, 0>) X(W##_extend_high_##V##_s, extend<S, 1>) \
  X(W##_extend_low_##V##_u, extend<U, 0>) X(W##_extend_high_##V##_u, extend<U, 1>)
#define TALLY_VECTOR_STEP_OPS(X) \
  TALLY_INTEGER_LANE_OPS(X, i8x16, i8, u8)    TALLY_NARROW_LANE_OPS(X, i8x16, i8, u8) \
  TALLY_INTEGER_LANE_OPS(X, i16x8, i16, u16)  TALLY_NARROW_LANE_OPS(X, i16x8, i16, u16) \
  TALLY_INTEGER_LANE_OPS(X, i32x4, i32, u32)  TALLY_NARROW_LANE_OPS(X, i32x4, i32, u32) \
  TALLY_INTEGER_LANE_OPS(X, i64x2, i64, u64) \
  TALLY_FLOAT_LANE_OPS(X, f32x4, f32)         TALLY_FLOAT_LANE_OPS(X, f64x2, f64) \
  TALLY_WIDENING_OPS(X, i16x8, i8x16, i8, u8) TALLY_WIDENING_OPS(X, i32x4, i16x8, i16, u16) \
  TALLY_WIDENING_OPS(X, i64x2, i32x4, i32, u32) \
  X(i16x8_mul, mul<u16>) X(i32x4_mul, mul<u32>) X(i64x2_mul, mul<u64>) X(i32x4_dot_i16x8_s, dot) \
  X(i8x16_extract_lane_s, extract<u32, i8>)  X(i8x16_extract_lane_u, extract<u32, u8>) \
  X(i16x8_extract_lane_s, extract<u32, i16>) X(i16x8_extract_lane_u, extract<u32, u16>) \
  X(i32x4_extract_lane, extract<u32, u32>)   X(i64x2_extract_lane, extract<u64, u64>) \
  X(v128_and, bit_and) X(v128_or, bit_or) X(v128_xor, bit_xor) X(v128_andnot, bit_andnot) X(v128_not, bit_not) \
  X(v128_any_true, any_true) X(i8x16_popcnt, popcnt) \
  X(f32x4_convert_i32x4_s, to_floats) X(f64x2_convert_low_i32x4_s, to_doubles) X(i32x4_trunc_sat_f32x4_s, truncate) \
  X(f32x4_demote_f64x2_zero, demote) X(f64x2_promote_low_f32x4, promote) \
  X(i32x4_extadd_pairwise_i16x8_s, add_pairs<i32>) X(i32x4_extadd_pairwise_i16x8_u, add_pairs<u32>) \
  X(i64x2_extmul_low_i32x4_u, wide_product<0>) X(i64x2_extmul_high_i32x4_u, wide_product<1>)

#define TALLY_EACH_FORM(X, ...) \
  X(slot_slot, __VA_ARGS__) X(acc_slot, __VA_ARGS__) X(slot_acc, __VA_ARGS__) \
  X(slot_imm, __VA_ARGS__) X(acc_imm, __VA_ARGS__)

/// Every kind, as TALLY_STEP(name, whether it is used, its function in perform.hpp). An instruction has a kind for each
/// Form, in order, though the translator picks only some.
#define TALLY_BASIC_STEP(name) TALLY_STEP(name, true, perform::name)
#define TALLY_STEP_IN_FORM(form, name) \
  TALLY_STEP(name##_##form, has_form(Op::name, form), instruction<Op::name, computes::name, form>)
#define TALLY_BRANCH_IN_FORM(form, name) \
  TALLY_STEP(if_##name##_##form, has_branch_form(Op::name, form), branch<computes::name, form>)
#define TALLY_INSTRUCTION_STEPS(name, ...) TALLY_EACH_FORM(TALLY_STEP_IN_FORM, name)
#define TALLY_BRANCH_STEPS(name, ...) TALLY_EACH_FORM(TALLY_BRANCH_IN_FORM, name)
#define TALLY_STEPS \
  TALLY_BASIC_STEPS(TALLY_BASIC_STEP) TALLY_BRANCH_TESTS(TALLY_BRANCH_STEPS) \
  TALLY_SCALAR_OPS(TALLY_INSTRUCTION_STEPS) TALLY_VECTOR_STEP_OPS(TALLY_INSTRUCTION_STEPS) \
  TALLY_LOAD_OPS(TALLY_INSTRUCTION_STEPS) TALLY_STORE_OPS(TALLY_INSTRUCTION_STEPS)

// clang-format on
