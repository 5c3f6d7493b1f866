// What each scalar instruction computes: `meaning::i32_add` is a function, named as in the opcode table.
// A load's meaning takes what is in memory, and a store's gives it.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "vm/exec/trap.hpp"
#include "vm/module/value.hpp"

namespace tally::vm::meaning {

using f32 = float;
using f64 = double;

/// The result of an instruction that may trap.
template <typename T>
struct Checked {
  T value{};
  Trap trap = Trap::none;
};

// clang-format off
template <typename T> inline constexpr u32 kBits = 8 * sizeof(T);

template <typename F> F canonical_nan() {
  if constexpr (sizeof(F) == 4) return std::bit_cast<F>(kCanonicalNan32);
  else return std::bit_cast<F>(kCanonicalNan64);
}
/// Every computed number passes through here. Those that are only moved, or only change sign, keep their payloads.
template <typename T> T computed(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    if (__builtin_expect(std::isnan(x), 0)) return canonical_nan<T>();
  }
  return x;
}

template <typename T> u32 eqz(T a) { return a == 0; }
template <typename T> u32 eq(T a, T b) { return a == b; }
template <typename T> u32 ne(T a, T b) { return a != b; }
template <typename T> u32 lt(T a, T b) { return a < b; }
template <typename T> u32 gt(T a, T b) { return a > b; }
template <typename T> u32 le(T a, T b) { return a <= b; }
template <typename T> u32 ge(T a, T b) { return a >= b; }

// For floats and unsigned integers.
template <typename T> T add(T a, T b) { return computed<T>(a + b); }
template <typename T> T sub(T a, T b) { return computed<T>(a - b); }
template <typename T> T mul(T a, T b) { return computed<T>(static_cast<std::common_type_t<T, u32>>(a) * b); }
template <typename T> T neg(T a) { return -a; }

template <typename T> T clz(T a) { return std::countl_zero(a); }
template <typename T> T ctz(T a) { return std::countr_zero(a); }
template <typename T> T popcnt(T a) { return std::popcount(a); }
template <typename T> T bit_and(T a, T b) { return a & b; }
template <typename T> T bit_or(T a, T b) { return a | b; }
template <typename T> T bit_xor(T a, T b) { return a ^ b; }
template <typename T> T shl(T a, T b) { return a << (b & (kBits<T> - 1)); }
template <typename T> T shr(T a, T b) { return a >> (b & (kBits<T> - 1)); }
template <typename T> T rotl(T a, T b) { return std::rotl(a, static_cast<int>(b % kBits<T>)); }
template <typename T> T rotr(T a, T b) { return std::rotr(a, static_cast<int>(b % kBits<T>)); }

template <typename T> Checked<T> quotient(T a, T b) {
  if (b == 0) return {.trap = Trap::divide_by_zero};
  if (std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == T(-1)) return {.trap = Trap::integer_overflow};
  return {a / b};
}
template <typename T> Checked<T> remainder(T a, T b) {
  if (b == 0) return {.trap = Trap::divide_by_zero};
  return {std::is_signed_v<T> && b == T(-1) ? 0 : a % b};
}

template <typename F> F fabs(F a) { return std::fabs(a); }
template <typename F> F copysign(F a, F b) { return std::copysign(a, b); }
template <typename F> F ceil(F a) { return computed(std::ceil(a)); }
template <typename F> F floor(F a) { return computed(std::floor(a)); }
template <typename F> F trunc(F a) { return computed(std::trunc(a)); }
template <typename F> F nearest(F a) { return computed(std::nearbyint(a)); }
template <typename F> F sqrt(F a) { return a >= 0 ? std::sqrt(a) : canonical_nan<F>(); }
template <typename F> F fdiv(F a, F b) { return computed(a / b); }
template <typename F> F fmin(F a, F b) {
  if (std::isunordered(a, b)) return canonical_nan<F>();
  return a < b || (a == b && std::signbit(a)) ? a : b;
}
template <typename F> F fmax(F a, F b) {
  if (std::isunordered(a, b)) return canonical_nan<F>();
  return a > b || (a == b && !std::signbit(a)) ? a : b;
}

template <typename T> T same(T a) { return a; }
template <typename To, typename From> To convert(From a) { return static_cast<To>(a); }
template <typename To, typename From> To resize_float(From a) { return computed(static_cast<To>(a)); }

template <typename I, typename F> Checked<I> truncate(F a) {
  // Both bounds are zero or a power of two, so a float holds them exactly. One below the lowest, it may not.
  constexpr F kLowest = static_cast<F>(std::numeric_limits<I>::min());
  constexpr F kPastHighest = 2 * static_cast<F>(I{1} << (std::numeric_limits<I>::digits - 1));
  if (a < kPastHighest && (a >= kLowest || a > kLowest - 1)) return {static_cast<I>(a)};
  return {.trap = std::isnan(a) ? Trap::invalid_conversion : Trap::integer_overflow};
}
template <typename I, typename F> I truncate_saturating(F a) {
  const Checked<I> exact = truncate<I>(a);
  if (exact.trap != Trap::integer_overflow) return exact.value;
  return a < 0 ? std::numeric_limits<I>::min() : std::numeric_limits<I>::max();
}

#define TALLY_MEANS(name, ...) inline constexpr auto name = &__VA_ARGS__;

#define TALLY_INTEGER_MEANINGS(S, U) \
  TALLY_MEANS(S##_eqz, eqz<U>)             TALLY_MEANS(S##_popcnt, popcnt<U>) \
  TALLY_MEANS(S##_clz, clz<U>)             TALLY_MEANS(S##_ctz, ctz<U>) \
  TALLY_MEANS(S##_eq, eq<U>)               TALLY_MEANS(S##_ne, ne<U>) \
  TALLY_MEANS(S##_lt_s, lt<S>)             TALLY_MEANS(S##_lt_u, lt<U>) \
  TALLY_MEANS(S##_gt_s, gt<S>)             TALLY_MEANS(S##_gt_u, gt<U>) \
  TALLY_MEANS(S##_le_s, le<S>)             TALLY_MEANS(S##_le_u, le<U>) \
  TALLY_MEANS(S##_ge_s, ge<S>)             TALLY_MEANS(S##_ge_u, ge<U>) \
  TALLY_MEANS(S##_add, add<U>)             TALLY_MEANS(S##_sub, sub<U>) \
  TALLY_MEANS(S##_mul, mul<U>)             TALLY_MEANS(S##_and, bit_and<U>) \
  TALLY_MEANS(S##_div_s, quotient<S>)      TALLY_MEANS(S##_div_u, quotient<U>) \
  TALLY_MEANS(S##_rem_s, remainder<S>)     TALLY_MEANS(S##_rem_u, remainder<U>) \
  TALLY_MEANS(S##_or, bit_or<U>)           TALLY_MEANS(S##_xor, bit_xor<U>) \
  TALLY_MEANS(S##_shr_s, shr<S>)           TALLY_MEANS(S##_shr_u, shr<U>) \
  TALLY_MEANS(S##_rotl, rotl<U>)           TALLY_MEANS(S##_rotr, rotr<U>) \
  TALLY_MEANS(S##_shl, shl<U>) \
  TALLY_MEANS(S##_extend8_s, convert<U, i8>)     TALLY_MEANS(S##_extend16_s, convert<U, i16>) \
  TALLY_MEANS(S##_trunc_f32_s, truncate<S, f32>) TALLY_MEANS(S##_trunc_sat_f32_s, truncate_saturating<S, f32>) \
  TALLY_MEANS(S##_trunc_f32_u, truncate<U, f32>) TALLY_MEANS(S##_trunc_sat_f32_u, truncate_saturating<U, f32>) \
  TALLY_MEANS(S##_trunc_f64_s, truncate<S, f64>) TALLY_MEANS(S##_trunc_sat_f64_s, truncate_saturating<S, f64>) \
  TALLY_MEANS(S##_trunc_f64_u, truncate<U, f64>) TALLY_MEANS(S##_trunc_sat_f64_u, truncate_saturating<U, f64>) \
  TALLY_MEANS(S##_load, same<U>)                 TALLY_MEANS(S##_store, same<U>) \
  TALLY_MEANS(S##_load8_s, convert<U, i8>)       TALLY_MEANS(S##_load8_u, convert<U, u8>) \
  TALLY_MEANS(S##_load16_s, convert<U, i16>)     TALLY_MEANS(S##_load16_u, convert<U, u16>) \
  TALLY_MEANS(S##_store8, convert<u8, U>)        TALLY_MEANS(S##_store16, convert<u16, U>)

#define TALLY_FLOAT_MEANINGS(F) \
  TALLY_MEANS(F##_eq, eq<F>)               TALLY_MEANS(F##_ne, ne<F>) \
  TALLY_MEANS(F##_lt, lt<F>)               TALLY_MEANS(F##_gt, gt<F>) \
  TALLY_MEANS(F##_le, le<F>)               TALLY_MEANS(F##_ge, ge<F>) \
  TALLY_MEANS(F##_abs, fabs<F>)            TALLY_MEANS(F##_neg, neg<F>) \
  TALLY_MEANS(F##_ceil, ceil<F>)           TALLY_MEANS(F##_floor, floor<F>) \
  TALLY_MEANS(F##_trunc, trunc<F>)         TALLY_MEANS(F##_nearest, nearest<F>) \
  TALLY_MEANS(F##_add, add<F>)             TALLY_MEANS(F##_sub, sub<F>) \
  TALLY_MEANS(F##_mul, mul<F>)             TALLY_MEANS(F##_div, fdiv<F>) \
  TALLY_MEANS(F##_min, fmin<F>)            TALLY_MEANS(F##_max, fmax<F>) \
  TALLY_MEANS(F##_sqrt, sqrt<F>)           TALLY_MEANS(F##_copysign, copysign<F>) \
  TALLY_MEANS(F##_load, same<F>)           TALLY_MEANS(F##_store, same<F>) \
  TALLY_MEANS(F##_convert_i32_s, convert<F, i32>) TALLY_MEANS(F##_convert_i32_u, convert<F, u32>) \
  TALLY_MEANS(F##_convert_i64_s, convert<F, i64>) TALLY_MEANS(F##_convert_i64_u, convert<F, u64>)

TALLY_INTEGER_MEANINGS(i32, u32)
TALLY_INTEGER_MEANINGS(i64, u64)
TALLY_FLOAT_MEANINGS(f32)
TALLY_FLOAT_MEANINGS(f64)

TALLY_MEANS(i32_wrap_i64, convert<u32, u64>)
TALLY_MEANS(i64_extend_i32_s, convert<u64, i32>)
TALLY_MEANS(i64_extend_i32_u, convert<u64, u32>)
TALLY_MEANS(i64_extend32_s, convert<u64, i32>)
TALLY_MEANS(i64_load32_s, convert<u64, i32>)
TALLY_MEANS(i64_load32_u, convert<u64, u32>)
TALLY_MEANS(i64_store32, convert<u32, u64>)
TALLY_MEANS(f32_demote_f64, resize_float<f32, f64>)
TALLY_MEANS(f64_promote_f32, resize_float<f64, f32>)
TALLY_MEANS(i32_reinterpret_f32, same<u32>)
TALLY_MEANS(i64_reinterpret_f64, same<u64>)
TALLY_MEANS(f32_reinterpret_i32, same<u32>)
TALLY_MEANS(f64_reinterpret_i64, same<u64>)
// clang-format on

}  // namespace tally::vm::meaning
