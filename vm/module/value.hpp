// WebAssembly's value types, and a value of any of them.
#pragma once

#include <bit>
#include <string_view>

#include "vm/support/integers.hpp"

namespace tally::vm {

/// Numbered as in the binary format. `unknown` is the type of an operand that unreachable code conjures up.
enum class ValType : u8 {
  unknown = 0,
  i32 = 0x7f,
  i64 = 0x7e,
  f32 = 0x7d,
  f64 = 0x7c,
  v128 = 0x7b,
  funcref = 0x70,
  externref = 0x6f,
};

constexpr bool is_reference(ValType type) { return type == ValType::funcref || type == ValType::externref; }

constexpr std::string_view name_of(ValType type) {
  switch (type) {
    case ValType::i32: return "i32";
    case ValType::i64: return "i64";
    case ValType::f32: return "f32";
    case ValType::f64: return "f64";
    case ValType::v128: return "v128";
    case ValType::funcref: return "funcref";
    case ValType::externref: return "externref";
    case ValType::unknown: break;
  }
  return "unknown";
}

/// A reference's bits. `Instance::reference` makes those of a function; an externref's mean what the host likes.
using Ref = u64;
inline constexpr Ref kNullRef = 0;

/// A value's bits. An i32 or f32 is zero-extended into `low`, whoever writes it; only a v128 has a meaningful `high`.
struct Value {
  u64 low = 0;
  u64 high = 0;

  friend bool operator==(const Value&, const Value&) = default;
};

/// What every float operation that computes a NaN gives.
inline constexpr u32 kCanonicalNan32 = 0x7fc0'0000;
inline constexpr u64 kCanonicalNan64 = 0x7ff8'0000'0000'0000;

}  // namespace tally::vm
