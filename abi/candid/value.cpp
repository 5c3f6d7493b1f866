// Making values, reading them and comparing them.
#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "abi/candid/kinds.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "vm/support/text.hpp"

namespace tally::candid {
namespace {

/// The id of a label, as Candid's specification defines it.
u32 hash_of(std::string_view name) {
  constexpr u32 kBase = 223;
  u32 hash = 0;
  for (const u8 byte : bytes_of(name)) hash = hash * kBase + byte;
  return hash;
}

void require(bool holds, std::string_view wanted, const Value& found) {
  if (!holds) throw Error(fmt::format("expected {}, found {}", wanted, name_of(found.kind())));
}

void require_fit(bool holds, std::string_view type, const Value& number) {
  if (!holds) throw Error(fmt::format("{} does not fit in {}", clipped(digits_of(number)), type));
}

bool is_empty_sequence(const Value& value) {
  return (value.kind() == Kind::vec && Parts::items(value).empty()) ||
         (value.kind() == Kind::blob && Parts::bytes(value).empty());
}

}  // namespace

Label::Label(std::string_view name) : name_(std::make_shared<const std::string>(name)), id_(hash_of(name)) {}

Value Value::reserved() { return Parts::make(Kind::reserved, u64{0}); }
Value Value::boolean(bool value) { return Parts::make(Kind::boolean, u64{value}); }
Value Value::nat(__uint128_t value) { return whole(Kind::nat, value); }
Value Value::integer(__int128_t value) { return signed_whole(Kind::integer, value); }
Value Value::nat8(u8 value) { return whole(Kind::nat8, value); }
Value Value::nat16(u16 value) { return whole(Kind::nat16, value); }
Value Value::nat32(u32 value) { return whole(Kind::nat32, value); }
Value Value::nat64(u64 value) { return whole(Kind::nat64, value); }
Value Value::int8(i8 value) { return signed_whole(Kind::int8, value); }
Value Value::int16(i16 value) { return signed_whole(Kind::int16, value); }
Value Value::int32(i32 value) { return signed_whole(Kind::int32, value); }
Value Value::int64(i64 value) { return signed_whole(Kind::int64, value); }
Value Value::float32(float value) { return Parts::make(Kind::float32, u64{std::bit_cast<u32>(value)}); }
Value Value::float64(double value) { return Parts::make(Kind::float64, std::bit_cast<u64>(value)); }
Value Value::text(std::string_view value) { return Parts::make(Kind::text, valid_utf8(value)); }
Value Value::blob(ByteView bytes) { return Parts::make(Kind::blob, std::string(text_of(bytes))); }
Value Value::principal(const Principal& id) { return Parts::make(Kind::principal, std::string(text_of(id.bytes()))); }
Value Value::service(const Principal& id) { return Parts::make(Kind::service, std::string(text_of(id.bytes()))); }
Value Value::none() { return Parts::make(Kind::opt, Values{}); }

Value Value::func(const Principal& id, std::string_view method) {
  std::string bytes(1, static_cast<char>(id.bytes().size()));
  bytes.append(text_of(id.bytes())).append(valid_utf8(method));
  return Parts::make(Kind::func, std::move(bytes));
}

Value Value::some(Value value) {
  Values content;
  content.push_back(std::move(value));
  return Parts::make(Kind::opt, std::move(content));
}

Value Value::vec(Values items) {
  if (items.empty() ||
      !std::all_of(items.begin(), items.end(), [](const Value& item) { return item.kind() == Kind::nat8; })) {
    return Parts::make(Kind::vec, std::move(items));
  }
  std::string bytes;
  bytes.reserve(items.size());
  for (const Value& item : items) bytes += static_cast<char>(Parts::bits(item));
  return Parts::make(Kind::blob, std::move(bytes));
}

Value Value::record(std::vector<Field> fields) {
  if (const Field* repeated = sort_by_id(fields)) throw Error(repeated_field(repeated->label));
  return Parts::make(Kind::record, std::move(fields));
}

Value Value::tuple(Values items) {
  std::vector<Field> fields;
  fields.reserve(items.size());
  for (Value& item : items) fields.push_back({Label(static_cast<u32>(fields.size())), std::move(item)});
  return Parts::make(Kind::record, std::move(fields));
}

Value Value::variant(Label label, Value value) {
  std::vector<Field> chosen;
  chosen.push_back({std::move(label), std::move(value)});
  return Parts::make(Kind::variant, std::move(chosen));
}

Value Value::variant(Label label) { return variant(std::move(label), Value()); }

bool Value::as_bool() const {
  require(kind_ == Kind::boolean, "bool", *this);
  return Parts::bits(*this) != 0;
}

__uint128_t Value::as_nat128() const {
  require(is_whole(kind_), "a whole number", *this);
  const bool small = Parts::has_bits(*this);
  require_fit(!negative_ && (small || Parts::bytes(*this).size() <= sizeof(__uint128_t)), "128 unsigned bits", *this);
  if (small) return Parts::bits(*this);
  const ByteView bytes = bytes_of(Parts::bytes(*this));
  __uint128_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
  return value;
}

u64 Value::as_nat64() const {
  require(is_whole(kind_), "a whole number", *this);
  require_fit(fits(*this, Kind::nat64), "nat64", *this);
  return Parts::bits(*this);
}

i64 Value::as_int64() const {
  require(is_whole(kind_), "a whole number", *this);
  require_fit(fits(*this, Kind::int64), "int64", *this);
  return static_cast<i64>(negative_ ? -Parts::bits(*this) : Parts::bits(*this));
}

double Value::as_float() const {
  require(is_float(kind_), "a float", *this);
  const u64 bits = Parts::bits(*this);
  return kind_ == Kind::float32 ? std::bit_cast<float>(static_cast<u32>(bits)) : std::bit_cast<double>(bits);
}

const std::string& Value::as_text() const {
  require(kind_ == Kind::text, "text", *this);
  return Parts::bytes(*this);
}

ByteView Value::as_blob() const {
  if (is_empty_sequence(*this)) return {};
  require(kind_ == Kind::blob, "blob", *this);
  return bytes_of(Parts::bytes(*this));
}

Principal Value::as_principal() const {
  require(kind_ == Kind::principal || kind_ == Kind::service || kind_ == Kind::func, "principal", *this);
  const ByteView bytes = bytes_of(Parts::bytes(*this));
  return Principal::from_bytes(kind_ == Kind::func ? bytes.subspan(1, bytes[0]) : bytes);
}

std::string_view Value::method() const {
  require(kind_ == Kind::func, "func", *this);
  const std::string_view bytes = Parts::bytes(*this);
  return bytes.substr(1 + static_cast<u8>(bytes[0]));
}

const Value* Value::as_opt() const {
  if (!is_optional(kind_)) return this;
  return kind_ == Kind::opt && !Parts::items(*this).empty() ? Parts::items(*this).data() : nullptr;
}

std::span<const Value> Value::items() const {
  if (is_empty_sequence(*this)) return {};
  require(kind_ == Kind::vec, "vec", *this);
  return Parts::items(*this);
}

std::span<const Field> Value::fields() const {
  require(kind_ == Kind::record || kind_ == Kind::variant, "a record or a variant", *this);
  return std::get<std::vector<Field>>(data_);
}

const Value* Value::find(std::string_view name) const {
  const Field* found = find_by_id(fields(), hash_of(name));
  return found != nullptr ? &found->value : nullptr;
}

const Value& Value::field(std::string_view name) const {
  if (const Value* found = find(name)) return *found;
  throw Error(missing_field(name));
}

const Value& Value::field(u32 id) const {
  if (const Field* found = find_by_id(fields(), id)) return found->value;
  throw Error(missing_field(Label(id)));
}

const Value* Value::optional_field(std::string_view name) const {
  const Value* found = find(name);
  return found != nullptr ? found->as_opt() : nullptr;
}

bool Value::operator==(const Value& other) const {
  if (kind_ != other.kind_) return is_empty_sequence(*this) && is_empty_sequence(other);
  if (is_float(kind_))
    return as_float() == other.as_float() || (std::isnan(as_float()) && std::isnan(other.as_float()));
  if (negative_ != other.negative_ || data_.index() != other.data_.index()) return false;
  if (Parts::has_bits(*this)) return Parts::bits(*this) == Parts::bits(other);
  if (kind_ == Kind::opt || kind_ == Kind::vec) return Parts::items(*this) == Parts::items(other);
  if (kind_ != Kind::record && kind_ != Kind::variant) return Parts::bytes(*this) == Parts::bytes(other);
  return std::equal(fields().begin(), fields().end(), other.fields().begin(), other.fields().end(),
                    [](const Field& a, const Field& b) { return a.label.id() == b.label.id() && a.value == b.value; });
}

}  // namespace tally::candid
