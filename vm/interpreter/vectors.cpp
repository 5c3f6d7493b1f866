// The instructions that have no steps of their own, for a processor that has the extended vectors. Any other runs
// their meanings.
#include "vm/interpreter/vectors.hpp"

#include "vm/exec/meanings/bits.hpp"

namespace tally::vm::interpreter {
namespace {

using meaning::f32;
using meaning::f64;
using meaning::read;
using meaning::write;

// clang-format off
#define TALLY_ROUNDED(F, way) simd::computed<F>(simd::lanes<F>(platform::round<F, platform::Rounding::way>(a)))
#define TALLY_ROUNDINGS(X, V, F) \
  X(V##_ceil, TALLY_ROUNDED(F, up))           X(V##_floor, TALLY_ROUNDED(F, down)) \
  X(V##_trunc, TALLY_ROUNDED(F, toward_zero)) X(V##_nearest, TALLY_ROUNDED(F, nearest))
// Shape V has lanes of type S or U, and W is the next wider shape.
#define TALLY_SATURATIONS(X, V, S, U, W) \
  X(V##_add_sat_s, platform::add_saturating<S>(a, b)) X(V##_add_sat_u, platform::add_saturating<U>(a, b)) \
  X(V##_sub_sat_s, platform::sub_saturating<S>(a, b)) X(V##_sub_sat_u, platform::sub_saturating<U>(a, b)) \
  X(V##_narrow_##W##_s, platform::narrow<S>(a, b))    X(V##_narrow_##W##_u, platform::narrow<U>(a, b))
#define TALLY_WIDE_PRODUCTS(X, W, suffix, T, Wide) \
  X(W##_extmul_low_##suffix, simd::mul<Wide>(simd::extend<T, 0>(a), simd::extend<T, 0>(b))) \
  X(W##_extmul_high_##suffix, simd::mul<Wide>(simd::extend<T, 1>(a), simd::extend<T, 1>(b)))

#define TALLY_EXTENDED_OPS(X) \
  X(i32_popcnt, simd::load_zero<u64>(std::popcount(read<u32>(first)))) \
  X(i64_popcnt, simd::load_zero<u64>(std::popcount(read<u64>(first)))) \
  X(i8x16_swizzle, platform::swizzle(a, b))       X(i8x16_shuffle, platform::shuffle(a, b, c)) \
  TALLY_SATURATIONS(X, i8x16, i8, u8, i16x8)      TALLY_SATURATIONS(X, i16x8, i16, u16, i32x4) \
  X(i8x16_avgr_u, platform::average<u8>(a, b))    X(i16x8_avgr_u, platform::average<u16>(a, b)) \
  X(i16x8_extadd_pairwise_i8x16_s, platform::add_byte_pairs<i8>(a)) \
  X(i16x8_extadd_pairwise_i8x16_u, platform::add_byte_pairs<u8>(a)) \
  X(i64x2_eq, simd::eq<i64>(a, b))   X(i64x2_ne, simd::ne<i64>(a, b)) \
  X(i64x2_lt_s, simd::lt<i64>(a, b)) X(i64x2_gt_s, simd::gt<i64>(a, b)) \
  X(i64x2_le_s, simd::le<i64>(a, b)) X(i64x2_ge_s, simd::ge<i64>(a, b)) \
  TALLY_WIDE_PRODUCTS(X, i16x8, i8x16_s, i8, u16)  TALLY_WIDE_PRODUCTS(X, i16x8, i8x16_u, u8, u16) \
  TALLY_WIDE_PRODUCTS(X, i32x4, i16x8_s, i16, u32) TALLY_WIDE_PRODUCTS(X, i32x4, i16x8_u, u16, u32) \
  TALLY_WIDE_PRODUCTS(X, i64x2, i32x4_s, i32, u64) \
  TALLY_ROUNDINGS(X, f32x4, f32)                   TALLY_ROUNDINGS(X, f64x2, f64)

// Every operand and result has a whole slot, so all sixteen bytes may be read and written.
#define X(name, ...) \
  TALLY_EXTENDED_VECTORS [[gnu::flatten]] \
  Trap name(void* result, const void* first, const void* second, const void* third) noexcept { \
    [[maybe_unused]] const auto a = read<Vector>(first); \
    [[maybe_unused]] const auto b = read<Vector>(second); \
    [[maybe_unused]] const auto c = read<Vector>(third); \
    write<Vector>(result, __VA_ARGS__); \
    return Trap::none; \
  }
TALLY_EXTENDED_OPS(X)
#undef X
// clang-format on

}  // namespace

Computation fastest_computation_of(Op op) {
  if (!platform::has_extended_vectors()) return computation_of(op);
  switch (op) {
#define X(name, ...) \
  case Op::name: return name;
    TALLY_EXTENDED_OPS(X)
#undef X
    default: return computation_of(op);
  }
}

}  // namespace tally::vm::interpreter
