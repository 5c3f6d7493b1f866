// What each vector instruction computes, mostly by applying a scalar meaning to each lane.
// A lane immediate, or a shuffle's pattern, is the last operand.
#pragma once

#include <algorithm>
#include <array>

#include "vm/exec/meanings/scalar.hpp"

namespace tally::vm::meaning {

// clang-format off
template <typename T> inline constexpr u32 kLanes = 16 / sizeof(T);
template <typename T> using Lanes = std::array<T, kLanes<T>>;
/// The eight bytes that an extending load reads.
template <typename T> using HalfLanes = std::array<T, kLanes<T> / 2>;

template <typename T, typename Lane> [[gnu::always_inline]] inline Lanes<T> each(Lane lane) {
  Lanes<T> result;
// NOLINTNEXTLINE(bugprone-signed-char-misuse): a signed lane is meant to extend its sign.
  for (u32 i = 0; i < kLanes<T>; ++i) result[i] = static_cast<T>(lane(i));
  return result;
}

template <typename T, T (*F)(T)> Lanes<T> map(Lanes<T> a) { return each<T>([&](u32 i) { return F(a[i]); }); }
template <typename T, T (*F)(T, T)> Lanes<T> zip(Lanes<T> a, Lanes<T> b) {
  return each<T>([&](u32 i) { return F(a[i], b[i]); });
}
template <typename T, T (*F)(T, T)> Lanes<T> shift(Lanes<T> a, u32 count) {
  return each<T>([&](u32 i) { return F(a[i], static_cast<T>(count)); });
}
template <typename Mask, typename T, u32 (*F)(T, T)> Lanes<Mask> compare(Lanes<T> a, Lanes<T> b) {
  return each<Mask>([&](u32 i) { return F(a[i], b[i]) != 0 ? -1 : 0; });
}
/// Converts as many lanes as both shapes have, from the low half or the high; any others become zero.
template <typename To, typename From, To (*F)(From), u32 kHalf = 0> Lanes<To> reshape(Lanes<From> a) {
  return each<To>([&](u32 i) { return i < kLanes<From> ? F(a[i + kHalf * kLanes<To>]) : To{}; });
}

template <typename T> T saturate(i32 a) {
  return static_cast<T>(std::clamp<i32>(a, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}
template <typename T> T add_saturating(T a, T b) { return saturate<T>(a + b); }
template <typename T> T sub_saturating(T a, T b) { return saturate<T>(a - b); }
template <typename T> T average(T a, T b) { return (a + b + 1) / 2; }
template <typename T> T lesser(T a, T b) { return b < a ? b : a; }
template <typename T> T greater(T a, T b) { return a < b ? b : a; }
template <typename U> U magnitude(U a) { return a >> (kBits<U> - 1) != 0 ? -a : a; }
inline u64 bit_not(u64 a) { return ~a; }
inline u64 bit_andnot(u64 a, u64 b) { return a & ~b; }
inline i16 q15_product(i16 a, i16 b) { return saturate<i16>((a * b + 0x4000) >> 15); }

template <typename T> Lanes<T> splat(T a) { return each<T>([&](u32) { return a; }); }
template <typename To, typename T> To extract(Lanes<T> a, u8 lane) { return a[lane]; }
template <typename T> Lanes<T> replace(Lanes<T> a, T b, u8 lane) { a[lane] = b; return a; }
template <typename T> Lanes<T> load_lane(T loaded, Lanes<T> a, u8 lane) { return replace<T>(a, loaded, lane); }
template <typename T> Lanes<T> load_zero(T loaded) { return {loaded}; }
template <typename To, typename From> Lanes<To> load_extend(HalfLanes<From> a) {
  return each<To>([&](u32 i) { return a[i]; });
}

template <typename T> u32 all_true(Lanes<T> a) { return std::ranges::count(a, T{0}) == 0; }
template <typename S> u32 bitmask(Lanes<S> a) {
  u32 mask = 0;
  for (u32 i = 0; i < kLanes<S>; ++i) mask |= u32{a[i] < 0} << i;
  return mask;
}
template <typename To, typename From> Lanes<To> narrow(Lanes<From> a, Lanes<From> b) {
  return each<To>([&](u32 i) { return saturate<To>(i < kLanes<From> ? a[i] : b[i - kLanes<From>]); });
}
template <typename To, typename From> Lanes<To> add_pairs(Lanes<From> a) {
  return each<To>([&](u32 i) { return a[2 * i] + a[2 * i + 1]; });
}
template <typename To, typename From, u32 kHalf> Lanes<To> wide_product(Lanes<From> a, Lanes<From> b) {
  return each<To>([&](u32 i) { return mul<To>(a[i + kHalf * kLanes<To>], b[i + kHalf * kLanes<To>]); });
}
inline Lanes<u32> dot(Lanes<i16> a, Lanes<i16> b) {
  return each<u32>([&](u32 i) { return add<u32>(a[2 * i] * b[2 * i], a[2 * i + 1] * b[2 * i + 1]); });
}
inline Lanes<u8> shuffle(Lanes<u8> a, Lanes<u8> b, Lanes<u8> pattern) {
  const auto both = std::bit_cast<std::array<u8, 32>>(std::array{a, b});
  return each<u8>([&](u32 i) { return both[pattern[i]]; });
}
inline Lanes<u8> swizzle(Lanes<u8> a, Lanes<u8> pattern) {
  return each<u8>([&](u32 i) { return pattern[i] < 16 ? a[pattern[i]] : 0; });
}
inline Lanes<u64> bitselect(Lanes<u64> a, Lanes<u64> b, Lanes<u64> mask) {
  return each<u64>([&](u32 i) { return (a[i] & mask[i]) | (b[i] & ~mask[i]); });
}
inline u32 any_true(Lanes<u64> a) { return (a[0] | a[1]) != 0; }

#define TALLY_MAPS(name, T, function) TALLY_MEANS(name, map<T, function<T>>)
#define TALLY_ZIPS(name, T, function) TALLY_MEANS(name, zip<T, function<T>>)
#define TALLY_COMPARES(name, Mask, T, function) TALLY_MEANS(name, compare<Mask, T, function<T>>)

// Shape V has lanes of type S or U.
#define TALLY_INTEGER_LANE_MEANINGS(V, S, U) \
  TALLY_MEANS(V##_splat, splat<U>)             TALLY_MEANS(V##_replace_lane, replace<U>) \
  TALLY_MEANS(V##_all_true, all_true<U>)       TALLY_MEANS(V##_bitmask, bitmask<S>) \
  TALLY_COMPARES(V##_eq, S, U, eq)             TALLY_COMPARES(V##_ne, S, U, ne) \
  TALLY_COMPARES(V##_lt_s, S, S, lt)           TALLY_COMPARES(V##_gt_s, S, S, gt) \
  TALLY_COMPARES(V##_le_s, S, S, le)           TALLY_COMPARES(V##_ge_s, S, S, ge) \
  TALLY_MAPS(V##_abs, U, magnitude)            TALLY_MAPS(V##_neg, U, neg) \
  TALLY_ZIPS(V##_add, U, add)                  TALLY_ZIPS(V##_sub, U, sub) \
  TALLY_MEANS(V##_shr_s, shift<S, shr<S>>)     TALLY_MEANS(V##_shr_u, shift<U, shr<U>>) \
  TALLY_MEANS(V##_shl, shift<U, shl<U>>)

#define TALLY_UP_TO_32_BIT_LANE_MEANINGS(V, S, U) \
  TALLY_COMPARES(V##_lt_u, S, U, lt)           TALLY_COMPARES(V##_gt_u, S, U, gt) \
  TALLY_COMPARES(V##_le_u, S, U, le)           TALLY_COMPARES(V##_ge_u, S, U, ge) \
  TALLY_ZIPS(V##_min_s, S, lesser)             TALLY_ZIPS(V##_min_u, U, lesser) \
  TALLY_ZIPS(V##_max_s, S, greater)            TALLY_ZIPS(V##_max_u, U, greater)

// W is the next wider shape, with lanes of type WS.
#define TALLY_UP_TO_16_BIT_LANE_MEANINGS(V, S, U, W, WS) \
  TALLY_MEANS(V##_extract_lane_s, extract<u32, S>)             TALLY_MEANS(V##_extract_lane_u, extract<u32, U>) \
  TALLY_ZIPS(V##_add_sat_s, S, add_saturating)                 TALLY_ZIPS(V##_add_sat_u, U, add_saturating) \
  TALLY_ZIPS(V##_sub_sat_s, S, sub_saturating)                 TALLY_ZIPS(V##_sub_sat_u, U, sub_saturating) \
  TALLY_MEANS(V##_narrow_##W##_s, narrow<S, WS>)               TALLY_MEANS(V##_narrow_##W##_u, narrow<U, WS>) \
  TALLY_MEANS(W##_extadd_pairwise_##V##_s, add_pairs<WS, S>)   TALLY_ZIPS(V##_avgr_u, U, average) \
  TALLY_MEANS(W##_extadd_pairwise_##V##_u, add_pairs<WS, U>)

// From lanes of type T, named by the suffix, to those of shape W and type WU.
#define TALLY_WIDENING_MEANINGS(W, WU, suffix, T, load) \
  TALLY_MEANS(W##_extend_low_##suffix, reshape<WU, T, convert<WU, T>, 0>) \
  TALLY_MEANS(W##_extend_high_##suffix, reshape<WU, T, convert<WU, T>, 1>) \
  TALLY_MEANS(W##_extmul_low_##suffix, wide_product<WU, T, 0>) \
  TALLY_MEANS(W##_extmul_high_##suffix, wide_product<WU, T, 1>) \
  TALLY_MEANS(v128_##load, load_extend<WU, T>)

#define TALLY_FLOAT_LANE_MEANINGS(V, F, S) \
  TALLY_MEANS(V##_splat, splat<F>)             TALLY_MEANS(V##_replace_lane, replace<F>) \
  TALLY_MEANS(V##_extract_lane, extract<F, F>) TALLY_MAPS(V##_sqrt, F, sqrt) \
  TALLY_COMPARES(V##_eq, S, F, eq)             TALLY_COMPARES(V##_ne, S, F, ne) \
  TALLY_COMPARES(V##_lt, S, F, lt)             TALLY_COMPARES(V##_gt, S, F, gt) \
  TALLY_COMPARES(V##_le, S, F, le)             TALLY_COMPARES(V##_ge, S, F, ge) \
  TALLY_MAPS(V##_abs, F, fabs)                 TALLY_MAPS(V##_neg, F, neg) \
  TALLY_MAPS(V##_ceil, F, ceil)                TALLY_MAPS(V##_floor, F, floor) \
  TALLY_MAPS(V##_trunc, F, trunc)              TALLY_MAPS(V##_nearest, F, nearest) \
  TALLY_ZIPS(V##_add, F, add)                  TALLY_ZIPS(V##_sub, F, sub) \
  TALLY_ZIPS(V##_mul, F, mul)                  TALLY_ZIPS(V##_div, F, fdiv) \
  TALLY_ZIPS(V##_min, F, fmin)                 TALLY_ZIPS(V##_max, F, fmax) \
  TALLY_ZIPS(V##_pmin, F, lesser)              TALLY_ZIPS(V##_pmax, F, greater)

#define TALLY_LANE_ACCESS_MEANINGS(bits) \
  TALLY_MEANS(v128_load##bits##_splat, splat<u##bits>) \
  TALLY_MEANS(v128_load##bits##_lane, load_lane<u##bits>) \
  TALLY_MEANS(v128_store##bits##_lane, extract<u##bits, u##bits>)

TALLY_INTEGER_LANE_MEANINGS(i8x16, i8, u8)
TALLY_INTEGER_LANE_MEANINGS(i16x8, i16, u16)
TALLY_INTEGER_LANE_MEANINGS(i32x4, i32, u32)
TALLY_INTEGER_LANE_MEANINGS(i64x2, i64, u64)
TALLY_UP_TO_32_BIT_LANE_MEANINGS(i8x16, i8, u8)
TALLY_UP_TO_32_BIT_LANE_MEANINGS(i16x8, i16, u16)
TALLY_UP_TO_32_BIT_LANE_MEANINGS(i32x4, i32, u32)
TALLY_UP_TO_16_BIT_LANE_MEANINGS(i8x16, i8, u8, i16x8, i16)
TALLY_UP_TO_16_BIT_LANE_MEANINGS(i16x8, i16, u16, i32x4, i32)
TALLY_WIDENING_MEANINGS(i16x8, u16, i8x16_s, i8, load8x8_s)
TALLY_WIDENING_MEANINGS(i16x8, u16, i8x16_u, u8, load8x8_u)
TALLY_WIDENING_MEANINGS(i32x4, u32, i16x8_s, i16, load16x4_s)
TALLY_WIDENING_MEANINGS(i32x4, u32, i16x8_u, u16, load16x4_u)
TALLY_WIDENING_MEANINGS(i64x2, u64, i32x4_s, i32, load32x2_s)
TALLY_WIDENING_MEANINGS(i64x2, u64, i32x4_u, u32, load32x2_u)
TALLY_FLOAT_LANE_MEANINGS(f32x4, f32, i32)
TALLY_FLOAT_LANE_MEANINGS(f64x2, f64, i64)
TALLY_LANE_ACCESS_MEANINGS(8)
TALLY_LANE_ACCESS_MEANINGS(16)
TALLY_LANE_ACCESS_MEANINGS(32)
TALLY_LANE_ACCESS_MEANINGS(64)

TALLY_MEANS(v128_load, same<Lanes<u64>>)
TALLY_MEANS(v128_store, same<Lanes<u64>>)
TALLY_MEANS(v128_load32_zero, load_zero<u32>)
TALLY_MEANS(v128_load64_zero, load_zero<u64>)
TALLY_MEANS(v128_not, map<u64, bit_not>)
TALLY_MEANS(v128_andnot, zip<u64, bit_andnot>)
TALLY_ZIPS(v128_and, u64, bit_and)
TALLY_ZIPS(v128_or, u64, bit_or)
TALLY_ZIPS(v128_xor, u64, bit_xor)
TALLY_MEANS(v128_bitselect, bitselect)
TALLY_MEANS(v128_any_true, any_true)
TALLY_MEANS(i8x16_shuffle, shuffle)
TALLY_MEANS(i8x16_swizzle, swizzle)
TALLY_MAPS(i8x16_popcnt, u8, popcnt)
TALLY_MEANS(i32x4_extract_lane, extract<u32, u32>)
TALLY_MEANS(i64x2_extract_lane, extract<u64, u64>)
TALLY_ZIPS(i16x8_mul, u16, mul)
TALLY_ZIPS(i32x4_mul, u32, mul)
TALLY_ZIPS(i64x2_mul, u64, mul)
TALLY_MEANS(i16x8_q15mulr_sat_s, zip<i16, q15_product>)
TALLY_MEANS(i32x4_dot_i16x8_s, dot)
TALLY_MEANS(i32x4_trunc_sat_f32x4_s, reshape<i32, f32, i32_trunc_sat_f32_s>)
TALLY_MEANS(i32x4_trunc_sat_f32x4_u, reshape<u32, f32, i32_trunc_sat_f32_u>)
TALLY_MEANS(i32x4_trunc_sat_f64x2_s_zero, reshape<i32, f64, i32_trunc_sat_f64_s>)
TALLY_MEANS(i32x4_trunc_sat_f64x2_u_zero, reshape<u32, f64, i32_trunc_sat_f64_u>)
TALLY_MEANS(f32x4_convert_i32x4_s, reshape<f32, i32, f32_convert_i32_s>)
TALLY_MEANS(f32x4_convert_i32x4_u, reshape<f32, u32, f32_convert_i32_u>)
TALLY_MEANS(f64x2_convert_low_i32x4_s, reshape<f64, i32, f64_convert_i32_s>)
TALLY_MEANS(f64x2_convert_low_i32x4_u, reshape<f64, u32, f64_convert_i32_u>)
TALLY_MEANS(f32x4_demote_f64x2_zero, reshape<f32, f64, f32_demote_f64>)
TALLY_MEANS(f64x2_promote_low_f32x4, reshape<f64, f32, f64_promote_f32>)
// clang-format on

}  // namespace tally::vm::meaning
