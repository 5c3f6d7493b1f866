// Numbers of any size, between values, digits and LEB128.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tally/candid.hpp"

namespace tally::candid {

Value whole(Kind kind, __uint128_t magnitude, bool negative = false);
Value signed_whole(Kind kind, __int128_t value);
/// An `int` or a `nat`. `digits` holds nothing but digits of that base.
Value whole_from_digits(const std::string& digits, int base, bool negative, Kind kind = Kind::integer);
/// A `nat` or an `int`, from the bytes of one complete LEB128 number.
Value whole_from_leb(Kind kind, ByteView groups);

[[nodiscard]] bool fits(const Value& whole, Kind kind);
/// The value of a whole number or a float literal as a float, unless it is too large.
std::optional<Value> literal_as_float(const Value& literal, Kind kind);

/// Without underscores. A float has the fewest digits that read back the same, and never an exponent.
std::string digits_of(const Value& number);

void append_leb(Bytes& out, __uint128_t value);
void append_signed_leb(Bytes& out, __int128_t value);
/// Writes a `nat` or an `int`.
void append_leb(Bytes& out, const Value& whole);

}  // namespace tally::candid
