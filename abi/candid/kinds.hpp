// One row for each kind of value: its keyword, its code in messages and, for fixed-size numbers, its width.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "tally/candid.hpp"
#include "vm/support/integers.hpp"

namespace tally::candid {

struct KindInfo {
  Kind kind;
  std::string_view name;
  i8 code;
  u8 width;
};

inline constexpr std::array<KindInfo, 25> kKinds{{
    {Kind::null, "null", -1, 0},          {Kind::boolean, "bool", -2, 0},     {Kind::nat, "nat", -3, 0},
    {Kind::integer, "int", -4, 0},        {Kind::nat8, "nat8", -5, 1},        {Kind::nat16, "nat16", -6, 2},
    {Kind::nat32, "nat32", -7, 4},        {Kind::nat64, "nat64", -8, 8},      {Kind::int8, "int8", -9, 1},
    {Kind::int16, "int16", -10, 2},       {Kind::int32, "int32", -11, 4},     {Kind::int64, "int64", -12, 8},
    {Kind::float32, "float32", -13, 4},   {Kind::float64, "float64", -14, 8}, {Kind::text, "text", -15, 0},
    {Kind::reserved, "reserved", -16, 0}, {Kind::empty, "empty", -17, 0},     {Kind::principal, "principal", -24, 0},
    {Kind::opt, "opt", -18, 0},           {Kind::vec, "vec", -19, 0},         {Kind::blob, "blob", -19, 0},
    {Kind::record, "record", -20, 0},     {Kind::variant, "variant", -21, 0}, {Kind::func, "func", -22, 0},
    {Kind::service, "service", -23, 0},
}};

/// Codes below this one belong to types that a later Candid may add.
inline constexpr i64 kLastKnownCode = -24;
inline constexpr std::string_view kMagic = "DIDL";

constexpr const KindInfo& info(Kind kind) { return kKinds[static_cast<std::size_t>(kind)]; }
constexpr std::string_view name_of(Kind kind) { return info(kind).name; }

constexpr bool is_primitive(Kind kind) { return kind <= Kind::principal; }
constexpr bool is_whole(Kind kind) { return kind >= Kind::nat && kind <= Kind::int64; }
constexpr bool is_signed(Kind kind) { return kind == Kind::integer || (kind >= Kind::int8 && kind <= Kind::int64); }
constexpr bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_number(Kind kind) { return is_whole(kind) || is_float(kind); }
/// Whether a field or an argument of this kind may be left out.
constexpr bool is_optional(Kind kind) { return kind == Kind::null || kind == Kind::opt || kind == Kind::reserved; }

constexpr std::optional<Kind> kind_named(std::string_view name) {
  for (const KindInfo& row : kKinds) {
    if (row.name == name) return row.kind;
  }
  return std::nullopt;
}

constexpr std::optional<Kind> kind_coded(i64 code) {
  for (const KindInfo& row : kKinds) {
    if (row.code == code) return row.kind;
  }
  return std::nullopt;
}

}  // namespace tally::candid
