// The instructions that have no steps of their own, for a processor that has SSE4.2. Any other runs their meanings.
#include "vm/interpreter/vectors.hpp"

#include <nmmintrin.h>

#include "vm/exec/meanings/bits.hpp"

namespace tally::vm::interpreter {
namespace {

using meaning::f32;
using meaning::f64;
using meaning::read;
using meaning::write;

// clang-format off
#define TALLY_ROUNDED(F, intrinsic, mode) simd::computed<F>(intrinsic(simd::lanes<F>(a), (mode) | _MM_FROUND_NO_EXC))
#define TALLY_ROUNDINGS(X, V, F, intrinsic) \
  X(V##_ceil, TALLY_ROUNDED(F, intrinsic, _MM_FROUND_TO_POS_INF)) \
  X(V##_floor, TALLY_ROUNDED(F, intrinsic, _MM_FROUND_TO_NEG_INF)) \
  X(V##_trunc, TALLY_ROUNDED(F, intrinsic, _MM_FROUND_TO_ZERO)) \
  X(V##_nearest, TALLY_ROUNDED(F, intrinsic, _MM_FROUND_TO_NEAREST_INT))
#define TALLY_WIDE_PRODUCTS(X, W, suffix, T, Wide) \
  X(W##_extmul_low_##suffix, simd::mul<Wide>(simd::extend<T, 0>(a), simd::extend<T, 0>(b))) \
  X(W##_extmul_high_##suffix, simd::mul<Wide>(simd::extend<T, 1>(a), simd::extend<T, 1>(b)))

// A byte shuffle gives zero for an index whose top bit is set, and otherwise looks at its low four bits. Adding 0x70
// with saturation sets that bit from 16 up, and subtracting 16 sets it below 16.
#define TALLY_SSE4_OPS(X) \
  X(i32_popcnt, simd::load_zero<u64>(std::popcount(read<u32>(first)))) \
  X(i64_popcnt, simd::load_zero<u64>(std::popcount(read<u64>(first)))) \
  X(i8x16_swizzle, _mm_shuffle_epi8(a, _mm_adds_epu8(b, _mm_set1_epi8(0x70)))) \
  X(i8x16_shuffle, _mm_shuffle_epi8(a, _mm_adds_epu8(c, _mm_set1_epi8(0x70))) | \
                   _mm_shuffle_epi8(b, _mm_sub_epi8(c, _mm_set1_epi8(16)))) \
  X(i8x16_add_sat_s, _mm_adds_epi8(a, b))  X(i8x16_add_sat_u, _mm_adds_epu8(a, b)) \
  X(i8x16_sub_sat_s, _mm_subs_epi8(a, b))  X(i8x16_sub_sat_u, _mm_subs_epu8(a, b)) \
  X(i16x8_add_sat_s, _mm_adds_epi16(a, b)) X(i16x8_add_sat_u, _mm_adds_epu16(a, b)) \
  X(i8x16_avgr_u, _mm_avg_epu8(a, b))      X(i16x8_avgr_u, _mm_avg_epu16(a, b)) \
  X(i16x8_sub_sat_s, _mm_subs_epi16(a, b)) X(i16x8_sub_sat_u, _mm_subs_epu16(a, b)) \
  X(i8x16_narrow_i16x8_s, _mm_packs_epi16(a, b)) X(i8x16_narrow_i16x8_u, _mm_packus_epi16(a, b)) \
  X(i16x8_narrow_i32x4_s, _mm_packs_epi32(a, b)) X(i16x8_narrow_i32x4_u, _mm_packus_epi32(a, b)) \
  X(i16x8_extadd_pairwise_i8x16_s, _mm_maddubs_epi16(_mm_set1_epi8(1), a)) \
  X(i16x8_extadd_pairwise_i8x16_u, _mm_maddubs_epi16(a, _mm_set1_epi8(1))) \
  X(i64x2_eq, simd::eq<i64>(a, b))   X(i64x2_ne, simd::ne<i64>(a, b)) \
  X(i64x2_lt_s, simd::lt<i64>(a, b)) X(i64x2_gt_s, simd::gt<i64>(a, b)) \
  X(i64x2_le_s, simd::le<i64>(a, b)) X(i64x2_ge_s, simd::ge<i64>(a, b)) \
  TALLY_WIDE_PRODUCTS(X, i16x8, i8x16_s, i8, u16)  TALLY_WIDE_PRODUCTS(X, i16x8, i8x16_u, u8, u16) \
  TALLY_WIDE_PRODUCTS(X, i32x4, i16x8_s, i16, u32) TALLY_WIDE_PRODUCTS(X, i32x4, i16x8_u, u16, u32) \
  TALLY_WIDE_PRODUCTS(X, i64x2, i32x4_s, i32, u64) \
  TALLY_ROUNDINGS(X, f32x4, f32, _mm_round_ps)     TALLY_ROUNDINGS(X, f64x2, f64, _mm_round_pd)

// Every operand and result has a whole slot, so all sixteen bytes may be read and written.
#define X(name, ...) \
  [[gnu::target("sse4.2"), gnu::flatten]] \
  Trap name(void* result, const void* first, const void* second, const void* third) noexcept { \
    [[maybe_unused]] const auto a = read<Vector>(first); \
    [[maybe_unused]] const auto b = read<Vector>(second); \
    [[maybe_unused]] const auto c = read<Vector>(third); \
    write<Vector>(result, __VA_ARGS__); \
    return Trap::none; \
  }
TALLY_SSE4_OPS(X)
#undef X
// clang-format on

}  // namespace

Computation fastest_computation_of(Op op) {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return computation_of(op);
  switch (op) {
#define X(name, ...) \
  case Op::name: return name;
    TALLY_SSE4_OPS(X)
#undef X
    default: return computation_of(op);
  }
}

}  // namespace tally::vm::interpreter
