// Vector instructions on whole registers, with nothing that some processor lacks.
// vm/exec/meanings/vector.hpp says lane by lane what each must give, and the reference engine checks these against it.
#pragma once

#include <utility>

#include "vm/exec/meanings/computation.hpp"
#include "vm/exec/meanings/vector.hpp"
#include "vm/interpreter/step_table.hpp"
#include "vm/support/platform_vectors.hpp"

namespace tally::vm::interpreter {

using platform::Vector;

/// For an instruction that has no steps: one that uses the extended vectors if it can, or else its meaning.
Computation fastest_computation_of(Op op);

}  // namespace tally::vm::interpreter

namespace tally::vm::interpreter::simd {

using meaning::f32;
using meaning::f64;
using platform::bitmask;
using platform::bits;
using platform::dot;
using platform::Lanes;
using platform::lanes;
using platform::truncate;

// clang-format off
template <typename T> Vector splat(T a) {
  // Floats go by their bits, since adding one to zero would lose a NaN's payload or the sign of a zero.
  if constexpr (std::is_same_v<T, f32>) return splat(std::bit_cast<u32>(a));
  else if constexpr (std::is_same_v<T, f64>) return splat(std::bit_cast<u64>(a));
  else return bits(Lanes<T>{} + a);
}
inline Vector bitselect(Vector a, Vector b, Vector mask) { return (a & mask) | (b & ~mask); }

/// As meaning::computed. The branch keeps the test off the path from one result to the next.
template <typename T> Vector computed(Lanes<T> a) {
  if constexpr (std::is_floating_point_v<T>) {
    const Vector is_nan = bits(a != a);  // NOLINT(misc-redundant-expression): only a NaN differs from itself.
    if (platform::holds_anywhere(is_nan)) [[unlikely]]
      return bitselect(splat(meaning::canonical_nan<T>()), bits(a), is_nan);
  }
  return bits(a);
}

template <typename T> Vector add(Vector a, Vector b) { return computed<T>(lanes<T>(a) + lanes<T>(b)); }
template <typename T> Vector sub(Vector a, Vector b) { return computed<T>(lanes<T>(a) - lanes<T>(b)); }
template <typename T> Vector mul(Vector a, Vector b) {
  if constexpr (std::is_same_v<T, u64>) return platform::multiply_wide(a, b);
  else return computed<T>(lanes<T>(a) * lanes<T>(b));
}
template <typename F> Vector div(Vector a, Vector b) { return computed<F>(lanes<F>(a) / lanes<F>(b)); }
template <typename T> Vector neg(Vector a) { return bits(-lanes<T>(a)); }
template <typename T> Vector shl(Vector a, u32 count) { return bits(lanes<T>(a) << (count % meaning::kBits<T>)); }
template <typename T> Vector shr(Vector a, u32 count) { return bits(lanes<T>(a) >> (count % meaning::kBits<T>)); }

template <typename T> Vector eq(Vector a, Vector b) { return bits(lanes<T>(a) == lanes<T>(b)); }
template <typename T> Vector ne(Vector a, Vector b) { return bits(lanes<T>(a) != lanes<T>(b)); }
template <typename T> Vector lt(Vector a, Vector b) { return bits(lanes<T>(a) < lanes<T>(b)); }
template <typename T> Vector gt(Vector a, Vector b) { return bits(lanes<T>(a) > lanes<T>(b)); }
template <typename T> Vector le(Vector a, Vector b) { return bits(lanes<T>(a) <= lanes<T>(b)); }
template <typename T> Vector ge(Vector a, Vector b) { return bits(lanes<T>(a) >= lanes<T>(b)); }
template <typename T> Vector lesser(Vector a, Vector b) { return bitselect(b, a, lt<T>(b, a)); }
template <typename T> Vector greater(Vector a, Vector b) { return bitselect(b, a, lt<T>(a, b)); }

template <typename T> Vector magnitude(Vector a) {
  if constexpr (std::is_floating_point_v<T>) {
    return a & ~splat<T>(-0.0);
  } else {
    const Vector is_negative = neg<T>(shr<T>(a, meaning::kBits<T> - 1));
    return sub<T>(a ^ is_negative, is_negative);
  }
}
template <typename F> Vector root(Vector a) { return computed<F>(lanes<F>(platform::square_roots<F>(a))); }
template <typename F> Vector nan_where_either_is(Vector a, Vector b, Vector result) {
  return bitselect(result, splat(meaning::canonical_nan<F>()), eq<F>(a, a) & eq<F>(b, b));
}
/// The two orders of asking differ only for zeros of opposite signs, where the bitwise operation picks the sign.
template <typename F> Vector minimum(Vector a, Vector b) {
  return nan_where_either_is<F>(a, b, lesser<F>(a, b) | lesser<F>(b, a));
}
template <typename F> Vector maximum(Vector a, Vector b) {
  return nan_where_either_is<F>(a, b, greater<F>(a, b) & greater<F>(b, a));
}
inline Vector to_floats(Vector a) { return bits(__builtin_convertvector(lanes<i32>(a), Lanes<f32>)); }
inline Vector to_doubles(Vector a) { return platform::low_to_doubles<i32>(a); }
inline Vector promote(Vector a) { return computed<f64>(lanes<f64>(platform::low_to_doubles<f32>(a))); }
inline Vector demote(Vector a) { return computed<f32>(lanes<f32>(platform::doubles_to_floats(a))); }

inline Vector bit_and(Vector a, Vector b) { return a & b; }
inline Vector bit_or(Vector a, Vector b) { return a | b; }
inline Vector bit_xor(Vector a, Vector b) { return a ^ b; }
inline Vector bit_andnot(Vector a, Vector b) { return a & ~b; }
inline Vector bit_not(Vector a) { return ~a; }
template <typename Wide> Vector add_pairs(Vector a) {
  return add<u32>(shr<Wide>(a, 16), shr<Wide>(shl<u32>(a, 16), 16));
}
/// Adds neighbouring bits, then pairs of bits, then the two halves of each byte.
inline Vector popcnt(Vector a) {
  const auto add_fields = [](Vector fields, u32 width, u8 mask) {
    return add<u8>(fields & splat(mask), shr<u16>(fields, width) & splat(mask));
  };
  return add_fields(add_fields(add_fields(a, 1, 0x55), 2, 0x33), 4, 0x0f);
}

template <typename S> u32 all_true(Vector a) { return !platform::holds_anywhere(eq<S>(a, Vector{})); }
inline u32 any_true(Vector a) { return bitmask<i8>(eq<i8>(a, Vector{})) != 0xffff; }

/// Takes lanes from `a` and `b` in turn, from the low half of each or the high.
template <typename T, u32 kHalf, u32... kLane>
Vector interleave(Vector a, Vector b, std::integer_sequence<u32, kLane...>) {
  constexpr u32 kLanes = sizeof...(kLane);
  return bits(__builtin_shufflevector(lanes<T>(a), lanes<T>(b), (kHalf * kLanes + kLane) / 2 + kLane % 2 * kLanes...));
}
/// Interleaves the lanes of one half with their upper parts: zeros, or copies of their signs.
template <typename T, u32 kHalf> Vector extend(Vector a) {
  const Vector upper = std::is_signed_v<T> ? lt<std::make_signed_t<T>>(a, Vector{}) : Vector{};
  return interleave<T, kHalf>(a, upper, std::make_integer_sequence<u32, meaning::kLanes<T>>());
}
template <u32 kHalf> Vector wide_product(Vector a, Vector b) {
  return platform::multiply_narrow(extend<u32, kHalf>(a), extend<u32, kHalf>(b));
}

template <typename To, typename T> To extract(Vector a, u8 lane) { return lanes<T>(a)[lane]; }
/// By a mask, since a load of the whole vector would have to wait for a store of one lane.
template <typename U> Vector replace(Vector a, U b, u8 lane) {
  const Lanes<u8> bytes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return bitselect(splat(b), a, bits(bytes / u8{sizeof(U)} == lane));
}

inline Vector same(Vector a) { return a; }
template <typename U> Vector load_zero(U loaded) { return bits(Lanes<U>{loaded}); }
template <typename T> Vector load_extend(u64 loaded) { return extend<T, 0>(load_zero(loaded)); }

}  // namespace tally::vm::interpreter::simd

/// What the steps of each instruction compute: the one of this namespace if there is one, and otherwise its meaning.
namespace tally::vm::interpreter::computes {

using namespace meaning;

#define TALLY_COMPUTES(name, ...) inline constexpr auto name = &simd::__VA_ARGS__;
TALLY_VECTOR_STEP_OPS(TALLY_COMPUTES)
TALLY_COMPUTES(v128_load, same)                  TALLY_COMPUTES(v128_store, same)
TALLY_COMPUTES(v128_load32_zero, load_zero<u32>) TALLY_COMPUTES(v128_load64_zero, load_zero<u64>)
TALLY_COMPUTES(v128_load8_splat, splat<u8>)      TALLY_COMPUTES(v128_load16_splat, splat<u16>)
TALLY_COMPUTES(v128_load32_splat, splat<u32>)    TALLY_COMPUTES(v128_load64_splat, splat<u64>)
TALLY_COMPUTES(v128_load8x8_s, load_extend<i8>)   TALLY_COMPUTES(v128_load8x8_u, load_extend<u8>)
TALLY_COMPUTES(v128_load16x4_s, load_extend<i16>) TALLY_COMPUTES(v128_load16x4_u, load_extend<u16>)
TALLY_COMPUTES(v128_load32x2_s, load_extend<i32>) TALLY_COMPUTES(v128_load32x2_u, load_extend<u32>)
#undef TALLY_COMPUTES
// clang-format on

}  // namespace tally::vm::interpreter::computes
