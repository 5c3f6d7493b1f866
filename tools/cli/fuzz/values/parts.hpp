// The parts of Candid values, as a fuzzer reads and replaces them. Only this folder's sources can include it.
#pragma once

#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/types.hpp"

namespace tally::cli {

/// A whole number of any Candid type, in two's complement.
using Bits = __uint128_t;

/// A number in two's complement. Of a larger one it gives the low 128 bits.
inline Bits bits_of(const candid::Value& number) {
  Bits magnitude = 0;
  if (candid::Parts::has_bits(number)) {
    magnitude = candid::Parts::bits(number);
  } else {
    const std::string& bytes = candid::Parts::bytes(number);
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) magnitude = magnitude << 8 | static_cast<u8>(*byte);
  }
  return candid::Parts::negative(number) ? -magnitude : magnitude;
}

inline Bits magnitude_of(const candid::Value& number) {
  return candid::Parts::negative(number) ? -bits_of(number) : bits_of(number);
}

/// The bits that a fuzzer changes in a kind of number. `nat` and `int` have no limit, but canisters rarely take more.
inline u32 width_of(candid::Kind kind) { return info(kind).width != 0 ? 8 * info(kind).width : 128; }

/// A number of this kind, without the bits that do not fit it.
inline candid::Value number_of(candid::Kind kind, Bits bits) {
  const u32 spare = 128 - width_of(kind);
  if (is_signed(kind)) return candid::signed_whole(kind, static_cast<__int128_t>(bits << spare) >> spare);
  return candid::whole(kind, bits << spare >> spare);
}

inline bool is_string(candid::Kind kind) { return kind == candid::Kind::text || kind == candid::Kind::blob; }

/// A text or a blob.
inline candid::Value string_of(candid::Kind kind, std::string_view bytes) {
  return kind == candid::Kind::text ? candid::Value::text(bytes) : candid::Value::blob(bytes_of(bytes));
}

/// Visits a value, which may be const, and then what it holds.
template <typename Value, typename Visit>
void for_each_part(Value& value, const Visit& visit) {
  visit(value);
  const candid::Kind kind = value.kind();
  if (kind == candid::Kind::opt || kind == candid::Kind::vec) {
    for (Value& item : candid::Parts::items(value)) for_each_part(item, visit);
  } else if (kind == candid::Kind::record || kind == candid::Kind::variant) {
    if constexpr (std::is_const_v<Value>) {
      for (const candid::Field& field : value.fields()) for_each_part(field.value, visit);
    } else {
      for (candid::Field& field : candid::Parts::fields(value)) for_each_part(field.value, visit);
    }
  }
}

}  // namespace tally::cli
