#include "tools/cli/fuzz/values/maker.hpp"

#include <limits>

#include "tally/subnet.hpp"

namespace tally::cli {
namespace {

using candid::Kind;
using candid::Member;
using candid::TypeNode;
using candid::Value;
using candid::Values;

/// What a reference to a function names.
constexpr std::string_view kReferencedMethod = "callback";

u32 size_from_parts(const TypeNode& type, const Parameters::Sizes& sizes) {
  if (type.kind == Kind::empty) return kTooLarge;
  u64 size = type.kind == Kind::variant ? kTooLarge : 0;
  for (const Member& member : type.members) {
    if (type.kind == Kind::record) size += sizes.at(member.type);
    if (type.kind == Kind::variant) size = std::min<u64>(size, sizes.at(member.type));
  }
  return std::min<u64>(size + 1, kTooLarge);
}

bool has_type(const Value& value, const TypeNode& type) {
  if (value.kind() != (type.is_blob() ? Kind::blob : type.kind)) return false;
  if (value.kind() == Kind::opt || value.kind() == Kind::vec) {
    return std::ranges::all_of(candid::Parts::items(value),
                               [&](const Value& item) { return has_type(item, *type.element); });
  }
  if (value.kind() != Kind::record && value.kind() != Kind::variant) return true;
  if (value.kind() == Kind::record && value.fields().size() != type.members.size()) return false;
  return std::ranges::all_of(value.fields(), [&](const candid::Field& field) {
    const Member* member = candid::find_by_id(type.members, field.label.id());
    return member != nullptr && has_type(field.value, *member->type);
  });
}

template <typename Make>
Value record_of(const TypeNode& type, const Make& make) {
  std::vector<candid::Field> fields;
  fields.reserve(type.members.size());
  for (const Member& member : type.members) fields.push_back({member.label, make(*member.type)});
  return Value::record(std::move(fields));
}

}  // namespace

/// Types may refer to themselves. So all start as too large, and are lowered until none changes.
Parameters::Sizes smallest_sizes(const candid::Types& types) {
  Parameters::Sizes sizes;
  std::vector<const TypeNode*> nodes;
  const auto add = [&](const TypeNode* node) {
    if (node != nullptr && sizes.emplace(node, kTooLarge).second) nodes.push_back(node);
  };
  for (const candid::Type& type : types) add(type.get());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    add(nodes[i]->element);
    for (const Member& member : nodes[i]->members) add(member.type);
  }
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const u32 size = size_from_parts(**node, sizes);
      has_changed |= size != sizes[*node];
      sizes[*node] = size;
    }
  }
  return sizes;
}

Value smallest_value(const TypeNode& type, const Parameters::Sizes& sizes) {
  assert(sizes.at(&type) < kTooLarge);
  if (is_whole(type.kind)) return number_of(type.kind, 0);
  switch (type.kind) {
    case Kind::boolean: return Value::boolean(false);
    case Kind::float32: return Value::float32(0);
    case Kind::float64: return Value::float64(0);
    case Kind::text: return Value::text("");
    case Kind::reserved: return Value::reserved();
    case Kind::principal: return Value::principal(Principal::anonymous());
    case Kind::service: return Value::service(Principal::anonymous());
    case Kind::func: return Value::func(Principal::anonymous(), kReferencedMethod);
    case Kind::opt: return Value::none();
    case Kind::vec: return type.is_blob() ? Value::blob({}) : Value::vec({});
    case Kind::record: return record_of(type, [&](const TypeNode& field) { return smallest_value(field, sizes); });
    case Kind::variant: {
      const Member& least =
          *std::ranges::min_element(type.members, {}, [&](const Member& member) { return sizes.at(member.type); });
      return Value::variant(least.label, smallest_value(*least.type, sizes));
    }
    default: return {};
  }
}

const Value* Maker::seen(Values Pool::*list) {
  for (u32 tries = is_focused_ ? 4 : 1; tries != 0; --tries) {
    const Values& values = random_.pick(pools_)->*list;
    if (!values.empty()) return &random_.pick(values);
  }
  return nullptr;
}

Bits Maker::make_bits(Kind kind) {
  static constexpr std::array<u64, 8> kRound{5, 10, 50, 100, 1'000, 10'000, 1'000'000, 100'000'000};
  static constexpr std::array<u32, 8> kEdges{7, 8, 16, 31, 32, 63, 64, 128};
  if (const Value* earlier = random_.one_in(2) ? seen(&Pool::numbers) : nullptr) return bits_of(*earlier);
  if (is_focused_ && !random_.one_in(8)) return random_.one_in(4) ? random_.pick(kRound) : 1 + random_.below(3);
  const u32 width = width_of(kind);
  const auto ones = [](u32 count) { return ~Bits{0} >> (128 - count); };
  Bits bits = 0;
  switch (random_.below(8)) {
    case 0: bits = random_.pick(kRound); break;
    case 1: bits = random_.below(256); break;
    case 2: return ones(width - (is_signed(kind) ? 1 : 0)) + random_.below(3) - 1;
    case 3: bits = ones(std::min(random_.pick(kEdges), width)) + random_.below(3) - 1; break;
    case 4:
      bits = Bits{random_.next()} << 64;
      bits |= random_.next();
      bits &= ones(1 + random_.below(width));
      break;
    default: bits = random_.below(4);
  }
  return is_signed(kind) && random_.one_in(4) ? -bits : bits;
}

/// A `nat` or an `int` that does not fit in 128 bits: at, or next to, a width that canisters convert to.
Value Maker::make_wide(Kind kind) {
  static constexpr std::array<u32, 6> kWidths{128, 128, 192, 255, 256, 1024};
  const u32 width = random_.pick(kWidths);
  std::string bits = "1" + std::string(width, '0');
  if (random_.one_in(4)) bits.back() = '1';
  if (width > 128 && random_.one_in(4)) bits.assign(width, '1');
  return candid::whole_from_digits(bits, 2, kind == Kind::integer && random_.one_in(2), kind);
}

double Maker::make_float() {
  using Limits = std::numeric_limits<double>;
  static constexpr std::array<double, 8> kFloats{0, 1, -1, 0.5, 100, 1e-30, 3e38, -3e38};
  static constexpr std::array<double, 8> kEdges{
      Limits::quiet_NaN(), Limits::quiet_NaN(), Limits::infinity(),   -Limits::infinity(),
      Limits::max(),       Limits::lowest(),    Limits::denorm_min(), -0.0};
  if (random_.one_in(8)) return random_.pick(kEdges);
  return random_.one_in(2) ? random_.pick(kFloats) : static_cast<double>(random_.below(200'001)) / 100 - 1'000;
}

std::string Maker::make_string(bool is_text) {
  static constexpr std::array<std::string_view, 12> kTexts{"",  "a", "b",  "a",   "b",      "0",
                                                           "1", " ", "-1", "a/b", "\u00e9", "\U0001f600"};
  static constexpr std::array<u32, 8> kLengths{1, 4, 8, 29, 32, 33, 64, 300};
  const bool is_new = random_.one_in(is_focused_ ? 8 : 2);
  if (const Value* earlier = is_new ? nullptr : seen(&Pool::strings)) return candid::Parts::bytes(*earlier);
  if (random_.one_in(2)) return std::string(random_.pick(kTexts));
  std::string bytes(random_.one_in(4) ? random_.pick(kLengths) : 1 + random_.below(12), '\0');
  for (char& byte : bytes) byte = static_cast<char>(is_text ? 'a' + random_.below(26) : random_.below(256));
  return bytes;
}

Principal Maker::make_principal() {
  if (random_.one_in(32)) return random_.one_in(2) ? Principal::management() : canister_id(random_.below(4));
  for (u32 tries = 0; tries < 8; ++tries) {
    if (const Value* earlier = seen(&Pool::principals)) return earlier->as_principal();
  }
  return Principal::anonymous();
}

Value Maker::make_vector(const TypeNode& element) {
  const u64 longest = random_.one_in(8) ? 20 : 3;
  Values items(sizes_.at(&element) < kTooLarge ? random_.below(longest + 1) : 0);
  for (Value& item : items) item = make(element);
  return Value::vec(std::move(items));
}

Value Maker::make_variant(const TypeNode& type) {
  const Member& member = random_.pick(type.members);
  if (sizes_.at(member.type) == kTooLarge) return smallest_value(type, sizes_);
  return Value::variant(member.label, make(*member.type));
}

Value Maker::make(const TypeNode& type) {
  if (parts_left_ == 0) return smallest_value(type, sizes_);
  --parts_left_;
  const bool is_unbounded = type.kind == Kind::nat || type.kind == Kind::integer;
  if (is_unbounded && !is_focused_ && random_.one_in(32)) return make_wide(type.kind);
  if (is_whole(type.kind)) return number_of(type.kind, make_bits(type.kind));
  if (type.is_blob()) return string_of(Kind::blob, make_string(false));
  const bool is_composite = type.kind == Kind::record || type.kind == Kind::variant || type.kind == Kind::vec;
  const Value* earlier = is_composite && random_.one_in(2) ? seen(&Pool::composites) : nullptr;
  if (earlier != nullptr && has_type(*earlier, type)) return *earlier;
  switch (type.kind) {
    case Kind::boolean: return Value::boolean(random_.one_in(2));
    case Kind::float32: return Value::float32(static_cast<float>(make_float()));
    case Kind::float64: return Value::float64(make_float());
    case Kind::text: return Value::text(make_string(true));
    case Kind::principal: return Value::principal(make_principal());
    case Kind::service: return Value::service(make_principal());
    case Kind::func: return Value::func(make_principal(), kReferencedMethod);
    case Kind::opt:
      if (random_.one_in(2) || sizes_.at(type.element) == kTooLarge) return Value::none();
      return Value::some(make(*type.element));
    case Kind::vec: return make_vector(*type.element);
    case Kind::record: return record_of(type, [this](const TypeNode& field) { return make(field); });
    case Kind::variant: return make_variant(type);
    default: return smallest_value(type, sizes_);
  }
}

void Maker::mutate_string(Value& value) {
  std::string bytes = candid::Parts::bytes(value);
  const std::size_t at = random_.below(bytes.size() + 1);
  const bool is_text = value.kind() == Kind::text;
  const auto byte = static_cast<char>(is_text ? ' ' + random_.below(95) : random_.below(256));
  switch (random_.below(5)) {
    case 0: bytes.erase(at, 1); break;
    case 1: bytes.insert(at, 1, byte); break;
    case 2: bytes.insert(at, make_string(is_text)); break;
    case 3: bytes += bytes; break;
    default: bytes.replace(at, 1, 1, byte);
  }
  value = string_of(value.kind(), bytes);
}

void Maker::mutate_vector(Values& items, const TypeNode& element) {
  const auto at = static_cast<std::ptrdiff_t>(random_.below(items.size()));
  if (random_.one_in(3)) {
    items.erase(items.begin() + at);
  } else {
    Value added = random_.one_in(2) ? random_.pick(items) : make(element);
    items.insert(items.begin() + at, std::move(added));
  }
}

void Maker::mutate(Value& value, const TypeNode& type) {
  // Values from a corpus or a reply may be of a type that is too large to make.
  if (sizes_.at(&type) == kTooLarge) return;
  const Kind kind = value.kind();
  const bool is_slight = random_.one_in(2);
  if (is_slight && is_whole(kind)) {
    Bits bits = bits_of(value);
    switch (random_.below(4)) {
      case 0: bits ^= Bits{1} << random_.below(width_of(kind)); break;
      case 1: bits = random_.one_in(2) ? bits * 2 : bits / 2; break;
      case 2: bits += 1 + random_.below(4); break;
      default: bits -= 1 + random_.below(4);
    }
    value = number_of(kind, bits);
  } else if (is_slight && is_string(kind)) {
    mutate_string(value);
  } else if (is_slight && kind == Kind::vec && !value.items().empty() && sizes_.at(type.element) < kTooLarge) {
    mutate_vector(candid::Parts::items(value), *type.element);
  } else {
    value = make(type);
  }
}

}  // namespace tally::cli
