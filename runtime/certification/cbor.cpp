#include "runtime/certification/cbor.hpp"

#include <cbor.h>
#include <fmt/core.h>

#include <algorithm>

#include "vm/module/writer.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

/// Appends what one of libcbor's functions writes.
void write_head(Bytes& out, std::size_t (*encode)(u64, unsigned char*, std::size_t), u64 number) {
  std::array<u8, 1 + sizeof number> head{};
  out.insert(out.end(), head.begin(), head.begin() + encode(number, head.data(), head.size()));
}

}  // namespace

Cbor Cbor::number(u64 number) {
  Cbor value(Kind::number);
  value.number_ = number;
  return value;
}

Cbor Cbor::bytes(ByteView bytes) {
  Cbor value(Kind::bytes);
  value.bytes_.assign(bytes.begin(), bytes.end());
  return value;
}

Cbor Cbor::text(std::string_view text) {
  Cbor value = bytes(bytes_of(text));
  value.kind_ = Kind::text;
  return value;
}

Cbor Cbor::array(Items items) {
  Cbor value(Kind::array);
  value.items_ = std::move(items);
  return value;
}

Cbor Cbor::map(Members members) {
  Cbor value(Kind::map);
  for (auto& [name, member] : members) {
    member.name_ = name;
    value.items_.push_back(std::move(member));
  }
  return value;
}

Bytes Cbor::encode() const {
  Bytes out;
  write_head(out, cbor_encode_tag, kSelfDescribingTag);
  write(out);
  return out;
}

void Cbor::write(Bytes& out) const {
  constexpr u8 kNull = 0xf6;
  switch (kind_) {
    case Kind::null: out.push_back(kNull); break;
    case Kind::number: write_head(out, cbor_encode_uint, number_); break;
    case Kind::bytes: write_head(out, cbor_encode_bytestring_start, bytes_.size()); break;
    case Kind::text: write_head(out, cbor_encode_string_start, bytes_.size()); break;
    case Kind::array: write_head(out, cbor_encode_array_start, items_.size()); break;
    case Kind::map: write_head(out, cbor_encode_map_start, items_.size()); break;
  }
  out.insert(out.end(), bytes_.begin(), bytes_.end());
  for (const Cbor& item : items_) {
    if (kind_ == Kind::map) text(item.name_).write(out);
    item.write(out);
  }
}

Hash Cbor::hash() const {
  if (kind_ == Kind::number) return sha256(leb128(number_));
  if (kind_ != Kind::array && kind_ != Kind::map) return sha256(bytes_);
  std::vector<Bytes> parts;
  for (const Cbor& item : items_) {
    if (kind_ == Kind::array) {
      parts.push_back(joined({item.hash()}));
    } else if (item.kind_ != Kind::null) {
      parts.push_back(joined({sha256(bytes_of(item.name_)), item.hash()}));
    }
  }
  if (kind_ == Kind::map) std::ranges::sort(parts);
  Bytes whole;
  for (const Bytes& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return sha256(whole);
}

void Cbor::expect(Kind kind) const {
  if (kind == kind_) return;
  constexpr std::array kNames{"null", "a number", "a blob", "text", "an array", "a map"};
  const std::string place = name_.empty() ? "a value" : fmt::format("'{:.100}'", printable(name_));
  throw Error(fmt::format("{} is {}, where {} is expected", place, kNames[static_cast<u8>(kind_)],
                          kNames[static_cast<u8>(kind)]));
}

u64 Cbor::as_number() const {
  expect(Kind::number);
  return number_;
}

ByteView Cbor::as_bytes() const {
  expect(Kind::bytes);
  return bytes_;
}

std::string_view Cbor::as_text() const {
  expect(Kind::text);
  return text_of(bytes_);
}

Principal Cbor::as_principal() const {
  if (as_bytes().size() > Principal::kMaxBytes)
    throw Error(
        fmt::format("'{:.100}' has {} bytes, which is too long for a principal", printable(name_), bytes_.size()));
  return Principal::from_bytes(bytes_);
}

const Cbor::Items& Cbor::items() const {
  expect(Kind::array);
  return items_;
}

const Cbor* Cbor::find(std::string_view name) const {
  expect(Kind::map);
  const auto found = std::ranges::find(items_, name, &Cbor::name_);
  return found != items_.end() && found->kind_ != Kind::null ? &*found : nullptr;
}

const Cbor& Cbor::operator[](std::string_view name) const {
  const Cbor* found = find(name);
  if (found == nullptr) throw Error(fmt::format("'{}' is missing", name));
  return *found;
}

Bytes leb128(u64 number) { return vm::Writer().unsigned_number(number).bytes; }

u64 read_leb128(ByteView bytes) {
  constexpr std::size_t kLongest = 10;
  u64 number = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), kLongest); ++i) number |= u64{bytes[i] & 0x7fU} << (7 * i);
  if (!std::ranges::equal(leb128(number), bytes)) throw Error("a number is not LEB128 of up to 64 bits");
  return number;
}

Bytes domain_separator(std::string_view name) { return joined({Bytes{static_cast<u8>(name.size())}, bytes_of(name)}); }

}  // namespace tally::runtime
