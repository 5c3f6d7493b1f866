// Vectors of sixteen bytes. Their operators are the compiler's, and work on every processor. The functions here are the
// rest: what a processor does in an instruction or two, and the compiler does not find in portable code.
#pragma once

#include <type_traits>

#include "vm/support/integers.hpp"

#if defined(__x86_64__)
#include <nmmintrin.h>
/// Marks a function that may run only if `has_extended_vectors()`.
#define TALLY_EXTENDED_VECTORS [[gnu::target("sse4.2")]]
#else
#include <arm_neon.h>
#define TALLY_EXTENDED_VECTORS
#endif

namespace tally::vm::platform {

// clang-format off
using Vector [[gnu::vector_size(16)]] = long long;
template <typename T> struct Shape { using Lanes [[gnu::vector_size(16)]] = T; };
template <typename T> using Lanes = typename Shape<T>::Lanes;

template <typename T> Lanes<T> lanes(Vector a) { return reinterpret_cast<Lanes<T>>(a); }
template <typename Any> Vector bits(Any a) { return reinterpret_cast<Vector>(a); }

/// In the order of x86-64's encoding.
enum class Rounding : u8 { nearest, down, up, toward_zero };

/// The top bit of each lane, with the first lane's lowest.
template <typename S> u32 bitmask(Vector a);
/// For the result of a comparison: whether it holds in any lane.
inline bool holds_anywhere(Vector mask);
template <typename F> Vector square_roots(Vector a);
/// Converts the two low lanes, of i32 or f32.
template <typename From> Vector low_to_doubles(Vector a);
/// The two high lanes become zero.
inline Vector doubles_to_floats(Vector a);
/// From f32 to i32, saturating. A NaN gives 0.
inline Vector truncate(Vector a);
/// Multiplies lanes of i16, and adds neighbouring products.
inline Vector dot(Vector a, Vector b);
/// For lanes of u64.
inline Vector multiply_wide(Vector a, Vector b);
/// For lanes of u64 whose upper halves are zero.
inline Vector multiply_narrow(Vector a, Vector b);
template <typename T> Vector add_saturating(Vector a, Vector b);
template <typename T> Vector sub_saturating(Vector a, Vector b);
/// Rounds up.
template <typename U> Vector average(Vector a, Vector b);

/// Whether this processor has SSE4.2, which the first of the x86-64 ones lack. Every arm64 one has its equivalents.
inline bool has_extended_vectors();
/// The bytes of `a` that `pattern` names, and zero for an index from 16 up.
TALLY_EXTENDED_VECTORS inline Vector swizzle(Vector a, Vector pattern);
/// The bytes of `a` and then `b` that `pattern` names. Each index is below 32.
TALLY_EXTENDED_VECTORS inline Vector shuffle(Vector a, Vector b, Vector pattern);
/// Saturates the signed lanes of `a` and then `b` to lanes of half their width.
template <typename To> TALLY_EXTENDED_VECTORS Vector narrow(Vector a, Vector b);
/// Adds neighbouring lanes of i8 or u8, into lanes of 16 bits.
template <typename T> TALLY_EXTENDED_VECTORS Vector add_byte_pairs(Vector a);
template <typename F, Rounding kRounding> TALLY_EXTENDED_VECTORS Vector round(Vector a);

#if defined(__x86_64__)

template <typename S> u32 bitmask(Vector a) {
  if constexpr (sizeof(S) == 1) return _mm_movemask_epi8(a);
  else if constexpr (sizeof(S) == 2) return _mm_movemask_epi8(_mm_packs_epi16(a, Vector{}));
  else if constexpr (sizeof(S) == 4) return _mm_movemask_ps(lanes<float>(a));
  else return _mm_movemask_pd(lanes<double>(a));
}
inline bool holds_anywhere(Vector mask) { return _mm_movemask_epi8(mask) != 0; }
template <typename F> Vector square_roots(Vector a) {
  if constexpr (sizeof(F) == 4) return bits(_mm_sqrt_ps(lanes<F>(a)));
  else return bits(_mm_sqrt_pd(lanes<F>(a)));
}
template <typename From> Vector low_to_doubles(Vector a) {
  return bits(std::is_integral_v<From> ? _mm_cvtepi32_pd(a) : _mm_cvtps_pd(lanes<float>(a)));
}
inline Vector doubles_to_floats(Vector a) { return bits(_mm_cvtpd_ps(lanes<double>(a))); }
/// The processor gives the least integer for all that does not fit. Its complement is the greatest, and a NaN needs 0.
inline Vector truncate(Vector a) {
  const Lanes<float> floats = lanes<float>(a);
  // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
  return (_mm_cvttps_epi32(floats) ^ bits(floats >= 0x1p31F)) & bits(floats == floats);
}
inline Vector dot(Vector a, Vector b) { return _mm_madd_epi16(a, b); }
inline Vector multiply_wide(Vector a, Vector b) { return bits(lanes<u64>(a) * lanes<u64>(b)); }
inline Vector multiply_narrow(Vector a, Vector b) { return _mm_mul_epu32(a, b); }
template <typename T> Vector add_saturating(Vector a, Vector b) {
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? _mm_adds_epi8(a, b) : _mm_adds_epu8(a, b);
  else return std::is_signed_v<T> ? _mm_adds_epi16(a, b) : _mm_adds_epu16(a, b);
}
template <typename T> Vector sub_saturating(Vector a, Vector b) {
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? _mm_subs_epi8(a, b) : _mm_subs_epu8(a, b);
  else return std::is_signed_v<T> ? _mm_subs_epi16(a, b) : _mm_subs_epu16(a, b);
}
template <typename U> Vector average(Vector a, Vector b) {
  return sizeof(U) == 1 ? _mm_avg_epu8(a, b) : _mm_avg_epu16(a, b);
}

inline bool has_extended_vectors() { return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt"); }
// A byte shuffle gives zero for an index whose top bit is set, and otherwise looks at its low four bits. Adding 0x70
// with saturation sets that bit from 16 up, and subtracting 16 sets it below 16.
TALLY_EXTENDED_VECTORS inline Vector swizzle(Vector a, Vector pattern) {
  return _mm_shuffle_epi8(a, _mm_adds_epu8(pattern, _mm_set1_epi8(0x70)));
}
TALLY_EXTENDED_VECTORS inline Vector shuffle(Vector a, Vector b, Vector pattern) {
  return swizzle(a, pattern) | _mm_shuffle_epi8(b, bits(lanes<u8>(pattern) - 16));
}
template <typename To> TALLY_EXTENDED_VECTORS Vector narrow(Vector a, Vector b) {
  if constexpr (sizeof(To) == 1) return std::is_signed_v<To> ? _mm_packs_epi16(a, b) : _mm_packus_epi16(a, b);
  else return std::is_signed_v<To> ? _mm_packs_epi32(a, b) : _mm_packus_epi32(a, b);
}
template <typename T> TALLY_EXTENDED_VECTORS Vector add_byte_pairs(Vector a) {
  return std::is_signed_v<T> ? _mm_maddubs_epi16(_mm_set1_epi8(1), a) : _mm_maddubs_epi16(a, _mm_set1_epi8(1));
}
template <typename F, Rounding kRounding> TALLY_EXTENDED_VECTORS Vector round(Vector a) {
  constexpr int kMode = static_cast<int>(kRounding) | _MM_FROUND_NO_EXC;
  if constexpr (sizeof(F) == 4) return bits(_mm_round_ps(lanes<F>(a), kMode));
  else return bits(_mm_round_pd(lanes<F>(a), kMode));
}

#else

/// Leaves in each lane only the bit that is to stand for it, and adds the lanes.
template <typename S> u32 bitmask(Vector a) {
  const Vector signs = bits(lanes<S>(a) < 0);
  if constexpr (sizeof(S) == 1) {
    const uint8x16_t own = lanes<u8>(signs) & Lanes<u8>{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(own)) | vaddv_u8(vget_high_u8(own)) << 8;
  }
  else if constexpr (sizeof(S) == 2) return vaddvq_u16(lanes<u16>(signs) & Lanes<u16>{1, 2, 4, 8, 16, 32, 64, 128});
  else if constexpr (sizeof(S) == 4) return vaddvq_u32(lanes<u32>(signs) & Lanes<u32>{1, 2, 4, 8});
  else return vaddvq_u64(lanes<u64>(signs) & Lanes<u64>{1, 2});
}
inline bool holds_anywhere(Vector mask) { return vmaxvq_u32(lanes<u32>(mask)) != 0; }
template <typename F> Vector square_roots(Vector a) {
  if constexpr (sizeof(F) == 4) return bits(vsqrtq_f32(lanes<F>(a)));
  else return bits(vsqrtq_f64(lanes<F>(a)));
}
template <typename From> Vector low_to_doubles(Vector a) {
  if constexpr (std::is_integral_v<From>) return bits(vcvtq_f64_s64(vmovl_s32(vget_low_s32(lanes<From>(a)))));
  else return bits(vcvt_f64_f32(vget_low_f32(lanes<From>(a))));
}
inline Vector doubles_to_floats(Vector a) { return bits(vcombine_f32(vcvt_f32_f64(lanes<double>(a)), vdup_n_f32(0))); }
inline Vector truncate(Vector a) { return bits(vcvtq_s32_f32(lanes<float>(a))); }
inline Vector dot(Vector a, Vector b) {
  const int32x4_t low = vmull_s16(vget_low_s16(lanes<i16>(a)), vget_low_s16(lanes<i16>(b)));
  return bits(vpaddq_s32(low, vmull_high_s16(lanes<i16>(a), lanes<i16>(b))));
}
/// There is no such instruction, and GCC 12 crashes if it must split the operator in a function with computed gotos.
inline Vector multiply_wide(Vector a, Vector b) {
  return bits(Lanes<u64>{lanes<u64>(a)[0] * lanes<u64>(b)[0], lanes<u64>(a)[1] * lanes<u64>(b)[1]});
}
inline Vector multiply_narrow(Vector a, Vector b) {
  return bits(vmull_u32(vmovn_u64(lanes<u64>(a)), vmovn_u64(lanes<u64>(b))));
}
template <typename T> Vector add_saturating(Vector a, Vector b) {
  if constexpr (std::is_same_v<T, i8>) return bits(vqaddq_s8(lanes<T>(a), lanes<T>(b)));
  else if constexpr (std::is_same_v<T, u8>) return bits(vqaddq_u8(lanes<T>(a), lanes<T>(b)));
  else if constexpr (std::is_same_v<T, i16>) return bits(vqaddq_s16(lanes<T>(a), lanes<T>(b)));
  else return bits(vqaddq_u16(lanes<T>(a), lanes<T>(b)));
}
template <typename T> Vector sub_saturating(Vector a, Vector b) {
  if constexpr (std::is_same_v<T, i8>) return bits(vqsubq_s8(lanes<T>(a), lanes<T>(b)));
  else if constexpr (std::is_same_v<T, u8>) return bits(vqsubq_u8(lanes<T>(a), lanes<T>(b)));
  else if constexpr (std::is_same_v<T, i16>) return bits(vqsubq_s16(lanes<T>(a), lanes<T>(b)));
  else return bits(vqsubq_u16(lanes<T>(a), lanes<T>(b)));
}
template <typename U> Vector average(Vector a, Vector b) {
  if constexpr (sizeof(U) == 1) return bits(vrhaddq_u8(lanes<U>(a), lanes<U>(b)));
  else return bits(vrhaddq_u16(lanes<U>(a), lanes<U>(b)));
}

inline bool has_extended_vectors() { return true; }
inline Vector swizzle(Vector a, Vector pattern) { return bits(vqtbl1q_u8(lanes<u8>(a), lanes<u8>(pattern))); }
inline Vector shuffle(Vector a, Vector b, Vector pattern) {
  return bits(vqtbl2q_u8({{lanes<u8>(a), lanes<u8>(b)}}, lanes<u8>(pattern)));
}
template <typename To> Vector narrow(Vector a, Vector b) {
  if constexpr (std::is_same_v<To, i8>) return bits(vqmovn_high_s16(vqmovn_s16(lanes<i16>(a)), lanes<i16>(b)));
  else if constexpr (std::is_same_v<To, u8>) return bits(vqmovun_high_s16(vqmovun_s16(lanes<i16>(a)), lanes<i16>(b)));
  else if constexpr (std::is_same_v<To, i16>) return bits(vqmovn_high_s32(vqmovn_s32(lanes<i32>(a)), lanes<i32>(b)));
  else return bits(vqmovun_high_s32(vqmovun_s32(lanes<i32>(a)), lanes<i32>(b)));
}
template <typename T> Vector add_byte_pairs(Vector a) {
  if constexpr (std::is_signed_v<T>) return bits(vpaddlq_s8(lanes<T>(a)));
  else return bits(vpaddlq_u8(lanes<T>(a)));
}
template <typename F, Rounding kRounding> Vector round(Vector a) {
  constexpr bool kIsF32 = sizeof(F) == 4;
  const float32x4_t f32s = lanes<float>(a);
  const float64x2_t f64s = lanes<double>(a);
  if constexpr (kRounding == Rounding::nearest) return kIsF32 ? bits(vrndnq_f32(f32s)) : bits(vrndnq_f64(f64s));
  else if constexpr (kRounding == Rounding::down) return kIsF32 ? bits(vrndmq_f32(f32s)) : bits(vrndmq_f64(f64s));
  else if constexpr (kRounding == Rounding::up) return kIsF32 ? bits(vrndpq_f32(f32s)) : bits(vrndpq_f64(f64s));
  else return kIsF32 ? bits(vrndq_f32(f32s)) : bits(vrndq_f64(f64s));
}

#endif
// clang-format on

}  // namespace tally::vm::platform
