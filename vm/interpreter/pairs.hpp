// Pairs of kinds that have a handler for both, which saves the indirect jump between them: most of a step's time.
//
// The second step stays as it is, so a branch may still land on it and a trap or a pause still knows its place. Any
// pair may therefore be added or removed, if its first step has no data. These are the ones that follow each other most
// often in compiled Rust, C and Motoko, with the usual address sums and float arithmetic. Each costs compile time.
#pragma once

// clang-format off
#define TALLY_PAIRS(X) \
  X(clear, constant) X(clear, global_get) X(constant, call) X(constant, constant) X(constant, copy) \
  X(constant, global_get) X(constant, i32_add_slot_imm) X(constant, i32_load_slot_imm) X(constant, i32_store_slot_acc) \
  X(constant, i64_add_slot_imm) X(constant, i64_load_slot_imm) X(constant, i64_shl_slot_imm) \
  X(constant, if_i64_eq_slot_imm) X(constant, jump) X(constant, return_one) X(constant, select_acc) X(constant, test) \
  X(copy, call) X(copy, call_indirect) X(copy, constant) X(copy, copy) X(copy, i32_add_slot_imm) \
  X(copy, i32_ctz_slot_imm) X(copy, i32_load_slot_imm) X(copy, i32_store_slot_imm) X(copy, i64_add_slot_imm) \
  X(copy, i64_load_slot_imm) X(copy, i64_store_slot_imm) X(copy, if_i64_eq_acc_imm) X(copy, if_i64_eq_slot_imm) \
  X(copy, if_i64_le_u_slot_slot) X(copy, if_i64_ne_slot_imm) X(copy, jump) X(copy, test) \
  X(f32_add_acc_slot, f32_store_slot_acc) X(f32_load_acc_imm, f32_add_acc_slot) X(f32_load_acc_imm, f32_mul_acc_slot) \
  X(f32_load_slot_imm, f32_add_acc_slot) X(f32_load_slot_imm, f32_mul_acc_slot) X(f32_mul_acc_slot, f32_add_acc_slot) \
  X(f32_mul_slot_slot, f32_add_acc_slot) X(f32x4_mul_acc_slot, f32x4_add_acc_slot) \
  X(f32x4_mul_slot_slot, f32x4_add_acc_slot) X(f64_add_acc_slot, f64_add_acc_slot) \
  X(f64_add_acc_slot, f64_mul_acc_slot) X(f64_add_acc_slot, f64_store_slot_acc) X(f64_add_acc_slot, f64_sub_slot_acc) \
  X(f64_load_acc_imm, f64_add_acc_slot) X(f64_load_acc_imm, f64_mul_acc_slot) X(f64_load_acc_imm, f64_sub_slot_acc) \
  X(f64_load_slot_imm, f64_add_acc_slot) X(f64_load_slot_imm, f64_mul_acc_slot) X(f64_mul_acc_slot, f64_add_acc_slot) \
  X(f64_mul_acc_slot, f64_mul_acc_slot) X(f64_mul_acc_slot, f64_store_slot_acc) X(f64_mul_acc_slot, f64_sub_slot_acc) \
  X(f64_mul_slot_slot, f64_add_acc_slot) X(f64_mul_slot_slot, f64_mul_acc_slot) X(f64_mul_slot_slot, f64_sub_slot_acc) \
  X(f64_sub_slot_acc, f64_add_acc_slot) X(f64_sub_slot_acc, f64_mul_acc_slot) X(f64_sub_slot_acc, f64_store_slot_acc) \
  X(f64_sub_slot_acc, f64_sub_slot_acc) X(f64x2_mul_acc_slot, f64x2_add_acc_slot) \
  X(f64x2_mul_slot_slot, f64x2_add_acc_slot) X(global_get, global_get) X(global_get, i32_add_acc_imm) \
  X(global_get, i64_and_acc_imm) X(global_set, global_get) X(global_set, i32_add_acc_imm) \
  X(global_set, i32_load_slot_imm) X(global_set, return_none) X(global_set, return_one) X(i32_add_acc_imm, copy) \
  X(i32_add_acc_imm, global_set) X(i32_add_acc_imm, i32_add_slot_imm) X(i32_add_acc_imm, i32_load_acc_imm) \
  X(i32_add_acc_imm, i32_store_slot_acc) X(i32_add_acc_imm, if_i64_lt_u_acc_imm) X(i32_add_acc_imm, table) \
  X(i32_add_acc_slot, copy) X(i32_add_acc_slot, i32_add_acc_imm) X(i32_add_acc_slot, i32_add_acc_slot) \
  X(i32_add_acc_slot, i32_add_slot_imm) X(i32_add_acc_slot, i32_load8_u_acc_imm) X(i32_add_acc_slot, i32_load_acc_imm) \
  X(i32_add_acc_slot, i32_load_slot_imm) X(i32_add_acc_slot, i32_rotl_slot_imm) \
  X(i32_add_acc_slot, i32_store_slot_acc) X(i32_add_slot_imm, call) X(i32_add_slot_imm, constant) \
  X(i32_add_slot_imm, copy) X(i32_add_slot_imm, f32_load_acc_imm) X(i32_add_slot_imm, f64_load_acc_imm) \
  X(i32_add_slot_imm, global_set) X(i32_add_slot_imm, i32_add_slot_imm) X(i32_add_slot_imm, i32_load8_u_acc_imm) \
  X(i32_add_slot_imm, i32_load_acc_imm) X(i32_add_slot_imm, i32_load_slot_imm) X(i32_add_slot_imm, i32_shl_acc_imm) \
  X(i32_add_slot_imm, i32_store_acc_slot) X(i32_add_slot_imm, i32_store_slot_acc) X(i32_add_slot_imm, i64_and_acc_imm) \
  X(i32_add_slot_imm, i64_and_slot_imm) X(i32_add_slot_imm, i64_load_acc_imm) X(i32_add_slot_imm, if_i64_eq_acc_imm) \
  X(i32_add_slot_imm, if_i64_gt_u_acc_imm) X(i32_add_slot_imm, if_i64_lt_u_acc_slot) \
  X(i32_add_slot_imm, if_i64_ne_acc_imm) X(i32_add_slot_imm, if_i64_ne_acc_slot) X(i32_add_slot_imm, jump) \
  X(i32_add_slot_imm, test) X(i32_add_slot_imm, v128_load_acc_imm) X(i32_add_slot_slot, i32_add_acc_imm) \
  X(i32_add_slot_slot, i32_add_slot_imm) X(i32_add_slot_slot, i32_add_slot_slot) \
  X(i32_add_slot_slot, i32_load8_u_acc_imm) X(i32_add_slot_slot, i32_load_acc_imm) \
  X(i32_add_slot_slot, i32_store_acc_slot) X(i32_add_slot_slot, i32_store_slot_acc) \
  X(i32_ctz_acc_imm, if_i64_eq_acc_imm) X(i32_load8_u_acc_imm, i32_add_acc_slot) \
  X(i32_load8_u_acc_imm, i32_store8_slot_acc) X(i32_load8_u_acc_imm, if_i64_eq_acc_imm) X(i32_load8_u_acc_imm, table) \
  X(i32_load8_u_slot_imm, i32_add_slot_imm) X(i32_load8_u_slot_imm, i32_load8_u_slot_imm) \
  X(i32_load8_u_slot_imm, i32_store8_slot_acc) X(i32_load8_u_slot_imm, if_i64_ne_acc_imm) \
  X(i32_load8_u_slot_imm, if_i64_ne_acc_slot) X(i32_load8_u_slot_imm, table) X(i32_load_acc_imm, constant) \
  X(i32_load_acc_imm, copy) X(i32_load_acc_imm, i32_add_acc_imm) X(i32_load_acc_imm, i32_load_slot_imm) \
  X(i32_load_acc_imm, i32_store_slot_acc) X(i32_load_acc_imm, i64_and_acc_imm) X(i32_load_acc_imm, if_i64_ne_acc_imm) \
  X(i32_load_slot_imm, constant) X(i32_load_slot_imm, copy) X(i32_load_slot_imm, i32_add_acc_imm) \
  X(i32_load_slot_imm, i32_add_acc_slot) X(i32_load_slot_imm, i32_add_slot_imm) X(i32_load_slot_imm, i32_load_acc_imm) \
  X(i32_load_slot_imm, i32_load_slot_imm) X(i32_load_slot_imm, i32_shl_slot_imm) \
  X(i32_load_slot_imm, i32_store_slot_acc) X(i32_load_slot_imm, i32_sub_slot_acc) \
  X(i32_load_slot_imm, i64_and_acc_imm) X(i32_load_slot_imm, i64_mul_acc_slot) X(i32_load_slot_imm, if_i64_eq_acc_imm) \
  X(i32_load_slot_imm, if_i64_eq_acc_slot) X(i32_load_slot_imm, if_i64_ge_u_acc_slot) \
  X(i32_load_slot_imm, if_i64_gt_u_acc_slot) X(i32_load_slot_imm, if_i64_le_u_acc_slot) \
  X(i32_load_slot_imm, if_i64_ne_acc_imm) X(i32_load_slot_imm, if_i64_ne_acc_slot) \
  X(i32_rem_u_acc_imm, i32_add_acc_imm) X(i32_rotl_slot_imm, i32_rotl_slot_imm) X(i32_rotl_slot_imm, i64_xor_acc_slot) \
  X(i32_shl_acc_imm, i32_add_acc_slot) X(i32_shl_slot_imm, i32_add_acc_slot) X(i32_store8_acc_slot, i32_add_slot_imm) \
  X(i32_store8_slot_acc, i32_add_slot_imm) X(i32_store8_slot_imm, i32_add_slot_imm) \
  X(i32_store_acc_slot, i32_add_slot_imm) X(i32_store_slot_acc, constant) X(i32_store_slot_acc, i32_add_slot_imm) \
  X(i32_store_slot_acc, i32_add_slot_slot) X(i32_store_slot_acc, i32_load8_s_slot_imm) \
  X(i32_store_slot_acc, i32_load_slot_imm) X(i32_store_slot_acc, i32_store_slot_slot) \
  X(i32_store_slot_acc, i64_or_slot_imm) X(i32_store_slot_acc, return_none) X(i32_store_slot_imm, copy) \
  X(i32_store_slot_imm, i32_add_slot_imm) X(i32_store_slot_imm, i32_store_slot_slot) X(i32_store_slot_slot, constant) \
  X(i32_store_slot_slot, copy) X(i32_store_slot_slot, i32_add_slot_imm) X(i32_store_slot_slot, i32_load_slot_imm) \
  X(i32_store_slot_slot, i32_store_slot_slot) X(i32_store_slot_slot, return_none) X(i32_sub_slot_acc, i64_and_acc_imm) \
  X(i64_add_acc_imm, f32_load_acc_imm) X(i64_add_acc_imm, f64_load_acc_imm) X(i64_add_acc_imm, i32_load8_u_acc_imm) \
  X(i64_add_acc_imm, i32_load_acc_imm) X(i64_add_acc_imm, i64_add_acc_imm) X(i64_add_acc_imm, i64_add_slot_imm) \
  X(i64_add_acc_imm, i64_load_acc_imm) X(i64_add_acc_imm, i64_shr_u_acc_imm) X(i64_add_acc_imm, i64_store_slot_acc) \
  X(i64_add_acc_imm, if_i64_ge_u_acc_slot) X(i64_add_acc_imm, v128_load_acc_imm) X(i64_add_acc_slot, i32_add_slot_imm) \
  X(i64_add_acc_slot, i32_load8_u_slot_imm) X(i64_add_acc_slot, i64_add_acc_imm) X(i64_add_acc_slot, i64_add_acc_slot) \
  X(i64_add_acc_slot, i64_load_acc_imm) X(i64_add_acc_slot, i64_load_slot_imm) X(i64_add_acc_slot, i64_lt_u_slot_slot) \
  X(i64_add_acc_slot, i64_mul_slot_slot) X(i64_add_acc_slot, i64_shl_acc_imm) X(i64_add_acc_slot, i64_store_slot_acc) \
  X(i64_add_acc_slot, i64_sub_slot_slot) X(i64_add_slot_imm, f32_load_acc_imm) X(i64_add_slot_imm, f64_load_acc_imm) \
  X(i64_add_slot_imm, i32_load8_u_acc_imm) X(i64_add_slot_imm, i32_load_acc_imm) X(i64_add_slot_imm, i64_add_slot_imm) \
  X(i64_add_slot_imm, i64_load_acc_imm) X(i64_add_slot_imm, i64_shr_u_acc_imm) X(i64_add_slot_imm, if_i64_ne_acc_imm) \
  X(i64_add_slot_imm, return_acc) X(i64_add_slot_imm, test) X(i64_add_slot_imm, v128_load_acc_imm) \
  X(i64_add_slot_slot, i64_store_slot_acc) X(i64_add_slot_slot, if_i64_gt_u_acc_imm) \
  X(i64_and_acc_imm, i32_add_acc_imm) X(i64_and_acc_imm, i32_add_acc_slot) X(i64_and_acc_imm, i32_rem_u_acc_imm) \
  X(i64_and_acc_imm, i32_store_slot_acc) X(i64_and_acc_imm, i64_and_acc_imm) X(i64_and_acc_imm, i64_or_acc_slot) \
  X(i64_and_acc_imm, if_i64_eq_acc_imm) X(i64_and_acc_imm, if_i64_ne_acc_imm) X(i64_and_acc_imm, return_acc) \
  X(i64_and_acc_slot, i64_and_slot_slot) X(i64_and_acc_slot, i64_xor_acc_slot) X(i64_and_slot_imm, constant) \
  X(i64_and_slot_imm, i32_add_acc_slot) X(i64_and_slot_imm, i32_shl_acc_imm) X(i64_and_slot_imm, i64_add_acc_slot) \
  X(i64_and_slot_imm, i64_and_slot_imm) X(i64_and_slot_imm, i64_mul_acc_imm) X(i64_and_slot_imm, i64_mul_acc_slot) \
  X(i64_and_slot_imm, i64_shl_acc_imm) X(i64_and_slot_imm, if_i64_eq_acc_imm) X(i64_and_slot_imm, if_i64_ne_acc_imm) \
  X(i64_and_slot_imm, jump) X(i64_ctz_acc_imm, i64_and_acc_imm) \
  X(i64_extend_i32_s_slot_imm, i64_extend_i32_s_slot_imm) X(i64_load_acc_imm, constant) X(i64_load_acc_imm, copy) \
  X(i64_load_acc_imm, i64_add_acc_imm) X(i64_load_acc_imm, i64_add_acc_slot) X(i64_load_acc_imm, i64_load_acc_imm) \
  X(i64_load_acc_imm, i64_load_slot_imm) X(i64_load_acc_imm, i64_shl_acc_imm) X(i64_load_acc_imm, i64_store_slot_acc) \
  X(i64_load_acc_imm, if_i64_ne_acc_imm) X(i64_load_acc_imm, return_acc) X(i64_load_slot_imm, i64_add_acc_imm) \
  X(i64_load_slot_imm, i64_add_acc_slot) X(i64_load_slot_imm, i64_load_acc_imm) \
  X(i64_load_slot_imm, i64_load_slot_imm) X(i64_load_slot_imm, i64_store_slot_acc) \
  X(i64_load_slot_imm, if_i64_lt_u_acc_imm) X(i64_load_slot_imm, if_i64_ne_acc_slot) \
  X(i64_lt_u_acc_slot, i64_add_acc_slot) X(i64_lt_u_slot_imm, constant) X(i64_lt_u_slot_slot, i64_add_acc_slot) \
  X(i64_lt_u_slot_slot, i64_shl_acc_imm) X(i64_mul_acc_imm, i64_add_acc_slot) X(i64_mul_acc_imm, i64_shr_u_acc_imm) \
  X(i64_mul_acc_slot, i64_add_acc_slot) X(i64_mul_acc_slot, i64_shr_u_acc_imm) X(i64_mul_acc_slot, i64_shr_u_slot_imm) \
  X(i64_mul_slot_imm, i64_add_acc_imm) X(i64_mul_slot_slot, i64_add_acc_slot) X(i64_mul_slot_slot, i64_lt_u_slot_slot) \
  X(i64_mul_slot_slot, i64_mul_slot_slot) X(i64_or_acc_slot, i64_add_acc_slot) X(i64_or_acc_slot, i64_or_acc_slot) \
  X(i64_or_acc_slot, i64_shr_u_slot_imm) X(i64_or_slot_imm, i32_store_slot_acc) X(i64_or_slot_slot, i32_ctz_acc_imm) \
  X(i64_rotl_slot_imm, i64_xor_acc_slot) X(i64_shl_acc_imm, i64_add_acc_slot) X(i64_shl_acc_imm, i64_load_slot_imm) \
  X(i64_shl_acc_imm, i64_shr_u_slot_imm) X(i64_shl_slot_imm, constant) X(i64_shl_slot_imm, if_i64_lt_u_acc_imm) \
  X(i64_shr_s_acc_imm, i64_shr_s_acc_imm) X(i64_shr_s_acc_imm, i64_xor_acc_slot) X(i64_shr_u_acc_imm, i64_and_acc_imm) \
  X(i64_shr_u_acc_imm, i64_shr_u_slot_imm) X(i64_shr_u_acc_imm, i64_xor_acc_slot) \
  X(i64_shr_u_acc_imm, if_i64_ne_acc_imm) X(i64_shr_u_slot_imm, i64_add_acc_slot) \
  X(i64_shr_u_slot_imm, i64_and_acc_imm) X(i64_shr_u_slot_imm, i64_mul_acc_slot) \
  X(i64_shr_u_slot_imm, i64_or_acc_slot) X(i64_shr_u_slot_imm, i64_xor_acc_slot) \
  X(i64_store_slot_acc, i32_add_slot_imm) X(i64_store_slot_acc, i64_add_slot_imm) \
  X(i64_store_slot_acc, i64_load_slot_imm) X(i64_store_slot_acc, i64_mul_slot_slot) \
  X(i64_store_slot_acc, i64_shr_u_acc_imm) X(i64_store_slot_acc, return_none) \
  X(i64_store_slot_imm, i64_store_slot_slot) X(i64_store_slot_slot, copy) X(i64_store_slot_slot, i64_store_slot_slot) \
  X(i64_sub_slot_slot, i64_add_acc_imm) X(i64_xor_acc_slot, i32_add_acc_slot) X(i64_xor_acc_slot, i64_mul_acc_imm) \
  X(i64_xor_acc_slot, i64_shr_u_acc_imm) X(i64_xor_acc_slot, return_acc) X(i64_xor_slot_slot, i64_and_acc_slot) \
  X(if_i64_eq_acc_imm, constant) X(if_i64_eq_acc_imm, copy) X(if_i64_eq_acc_imm, i32_add_slot_imm) \
  X(if_i64_eq_acc_imm, i32_load_slot_imm) X(if_i64_eq_acc_imm, i64_extend_i32_s_slot_imm) X(if_i64_eq_acc_imm, jump) \
  X(if_i64_eq_slot_imm, copy) X(if_i64_eq_slot_imm, i32_add_slot_imm) X(if_i64_eq_slot_imm, i32_load_slot_imm) \
  X(if_i64_gt_u_acc_imm, i64_add_acc_imm) X(if_i64_le_u_acc_slot, jump) X(if_i64_ne_acc_imm, i32_add_slot_imm) \
  X(if_i64_ne_acc_imm, i32_load_slot_imm) X(if_i64_ne_acc_imm, i64_and_slot_imm) X(if_i64_ne_acc_imm, jump) \
  X(if_i64_ne_acc_slot, i32_add_slot_imm) X(if_i64_ne_acc_slot, return_one) X(test, i32_add_slot_imm) \
  X(test, i32_add_slot_slot) X(test, i32_load_slot_imm) X(test, i64_load_slot_imm) \
  X(v128_load_acc_imm, f32x4_mul_acc_slot) X(v128_load_acc_imm, f64x2_mul_acc_slot) \
  X(v128_load_acc_imm, v128_store_slot_acc) X(v128_load_slot_imm, f32x4_mul_acc_slot) \
  X(v128_load_slot_imm, f64x2_mul_acc_slot) X(v128_load_slot_imm, v128_store_slot_acc)
// clang-format on
