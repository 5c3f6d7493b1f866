// Converts values, in place, to the types that are expected of them.
#include "abi/candid/coerce.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "abi/candid/limits.hpp"
#include "abi/candid/numbers.hpp"
#include "abi/candid/parts.hpp"
#include "abi/candid/spelling.hpp"
#include "vm/support/text.hpp"

namespace tally::candid {
namespace {

/// What a field or an argument that was left out stands for.
Value absent(Kind kind) {
  return kind == Kind::opt ? Value::none() : kind == Kind::reserved ? Value::reserved() : Value();
}

std::string_view found(const Value& value) {
  if (Parts::literal(value)) return is_float(value.kind()) ? "a fractional number" : "a number";
  return value.kind() == Kind::opt && value.as_opt() == nullptr ? "null" : name_of(value.kind());
}

/// The name of a member of `type` that `label` may be a misspelling of. Those in `given` are taken already.
std::optional<std::string_view> meant_by(const Label& label, const TypeNode& type, std::span<const Field> given = {}) {
  if (label.name() == nullptr) return std::nullopt;
  std::vector<std::string_view> names;
  for (const Member& member : type.members) {
    if (member.label.name() != nullptr && find_by_id(given, member.label.id()) == nullptr)
      names.emplace_back(*member.label.name());
  }
  return nearest_name(*label.name(), names);
}

std::string suggestion(std::optional<std::string_view> name) {
  return name ? fmt::format("; did you mean {}?", clipped(spelled_name(*name))) : "";
}

/// For a record that lacks the field `missing`: points at a field of it that may be a misspelling of that one.
std::string suspect_for(const Label& missing, const Value& record, const TypeNode& type) {
  if (missing.name() == nullptr) return "";
  const std::array<std::string_view, 1> wanted{*missing.name()};
  for (const Field& field : record.fields()) {
    const std::string* name = field.label.name();
    if (name != nullptr && find_by_id(type.members, field.label.id()) == nullptr && nearest_name(*name, wanted))
      return fmt::format("; is {} a misspelling of it?", clipped(spelled(field.label)));
  }
  return "";
}

}  // namespace

Coercion Coercion::of_message(std::size_t size, const ReferenceTypes& references) {
  Coercion coercion(Source::message, size, limits::values_for(size));
  coercion.references_ = &references;
  return coercion;
}

Coercion Coercion::of_text(std::size_t size) { return {Source::text, size, limits::values_for(size)}; }
Coercion Coercion::of_program() { return {Source::program, 0, std::numeric_limits<u64>::max()}; }

void Coercion::apply(Value& value, const TypeNode& type) { coerce(value, type, 1); }

void Coercion::apply(Values& values, TypeList types, std::size_t end) {
  const auto wrong_count = [&](std::size_t offset) {
    return Mismatch{offset, fmt::format("expected {}, found {} value{}", clipped(describe(types)), values.size(),
                                        values.size() == 1 ? "" : "s")};
  };
  if (values.size() > types.size()) {
    if (source_ != Source::message) throw wrong_count(Parts::place(values[types.size()]));
    values.resize(types.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) apply(values[i], *types[i]);

  const TypeList missing = types.subspan(values.size());
  for (const TypeNode* type : missing) {
    if (!is_optional(type->kind)) throw wrong_count(end);
  }
  for (const TypeNode* type : missing) values.push_back(absent(type->kind));
}

bool Coercion::coerce(Value& value, const TypeNode& type, u32 depth) {
  if (depth > limits::kNesting) throw Mismatch{Parts::place(value), too_deep()};
  if (is_number(type.kind)) return to_number(value, type);
  switch (type.kind) {
    case Kind::reserved: Parts::replace(value, Value::reserved()); return true;
    case Kind::opt: return to_opt(value, type, depth);
    case Kind::vec: return to_vec(value, type, depth);
    case Kind::principal:
      if (value.kind() == Kind::service) Parts::retype(value, Kind::principal);
      break;
    default: break;
  }
  if (value.kind() != type.kind) return refuse(Fault::kind, value, type);
  switch (type.kind) {
    case Kind::record: return to_record(value, type, depth);
    case Kind::variant: return to_variant(value, type, depth);
    case Kind::func:
    case Kind::service: return to_reference(value, type);
    default: return true;
  }
}

bool Coercion::to_number(Value& value, const TypeNode& type) {
  const bool literal = Parts::literal(value);
  if (value.kind() == type.kind && !literal) return true;
  if (literal && is_float(type.kind)) {
    std::optional<Value> converted = literal_as_float(value, type.kind);
    if (!converted) return refuse(Fault::range, value, type);
    Parts::replace(value, std::move(*converted));
    return true;
  }
  const bool convertible =
      literal || source_ == Source::program || (value.kind() == Kind::nat && type.kind == Kind::integer);
  if (!convertible || !is_whole(value.kind()) || !is_whole(type.kind)) return refuse(Fault::kind, value, type);
  if (!fits(value, type.kind)) return refuse(Fault::range, value, type);
  Parts::retype(value, type.kind);
  return true;
}

bool Coercion::to_opt(Value& value, const TypeNode& type, u32 depth) {
  if (value.as_opt() == nullptr) {
    Parts::replace(value, Value::none());
    return true;
  }
  spend(1, value);
  if (value.kind() != Kind::opt) {
    Value content = std::exchange(value, Value());
    Parts::set_place(value, Parts::place(content));
    Parts::replace(value, Value::some(std::move(content)));
  }
  const u32 absorbs = source_ == Source::message ? 1 : 0;
  absorbing_ += absorbs;
  if (!coerce(Parts::items(value).front(), *type.element, depth + 1)) Parts::items(value).clear();
  absorbing_ -= absorbs;
  return true;
}

bool Coercion::to_vec(Value& value, const TypeNode& type, u32 depth) {
  if (value.kind() == Kind::blob) {
    if (type.is_blob()) return true;
    Values bytes;
    for (const u8 byte : value.as_blob()) {
      Parts::set_place(bytes.emplace_back(Value::nat8(byte)), Parts::place(value));
    }
    Parts::replace(value, Parts::make(Kind::vec, std::move(bytes)));
  }
  if (value.kind() != Kind::vec) return refuse(Fault::kind, value, type);

  Values& items = Parts::items(value);
  spend(items.size(), value);
  for (Value& item : items) {
    if (!coerce(item, *type.element, depth + 1)) return false;
  }
  if (type.is_blob()) Parts::replace(value, items.empty() ? Value::blob({}) : Value::vec(std::move(items)));
  return true;
}

/// First makes the fields those of the type, by walking both lists in the order of their ids: a field that the type
/// lacks is dropped, and an optional one that the value lacks becomes `null`. Then each is converted.
bool Coercion::to_record(Value& value, const TypeNode& type, u32 depth) {
  spend(type.members.size(), value);
  std::vector<Field>& fields = Parts::fields(value);
  const auto same_id = [](const Field& field, const Member& member) { return field.label.id() == member.label.id(); };
  if (!std::equal(fields.begin(), fields.end(), type.members.begin(), type.members.end(), same_id)) {
    if (source_ == Source::text) note_dropped_fields(value, type);
    std::vector<Field> wanted;
    wanted.reserve(type.members.size());
    auto given = fields.begin();
    for (const Member& member : type.members) {
      while (given != fields.end() && given->label.id() < member.label.id()) ++given;
      if (given != fields.end() && same_id(*given, member)) {
        // The label stays, since an error about a later field looks at all of them.
        wanted.push_back({member.label, std::move(given->value)});
        ++given;
      } else if (is_optional(member.type->kind)) {
        wanted.push_back({member.label, Value()});
      } else {
        return refuse(Fault::field, value, type, &member.label);
      }
    }
    fields = std::move(wanted);
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!to_member(fields[i], type.members[i], depth)) return false;
  }
  return true;
}

void Coercion::note_dropped_fields(const Value& record, const TypeNode& type) {
  for (const Field& field : record.fields()) {
    if (dropped_.size() == limits::kWarnings) return;
    if (find_by_id(type.members, field.label.id()) != nullptr) continue;
    if (!noted_.emplace(&type, field.label.id()).second) continue;
    const std::string where = type.name.empty() ? describe(type) : std::string(type.name);
    dropped_.push_back({Parts::place(field.value),
                        fmt::format("{} is not a field of {}, so it is left out{}", clipped(spelled(field.label)),
                                    clipped(where), suggestion(meant_by(field.label, type, record.fields())))});
  }
}

bool Coercion::to_variant(Value& value, const TypeNode& type, u32 depth) {
  spend(1, value);
  Field& chosen = Parts::fields(value).front();
  const Member* member = find_by_id(type.members, chosen.label.id());
  return member != nullptr ? to_member(chosen, *member, depth)
                           : refuse(Fault::unknown_case, value, type, &chosen.label);
}

bool Coercion::to_member(Field& field, const Member& member, u32 depth) {
  field.label = member.label;
  const Label* outer = std::exchange(field_, &member.label);
  const bool fitted = coerce(field.value, *member.type, depth + 1);
  field_ = outer;
  return fitted;
}

bool Coercion::to_reference(const Value& value, const TypeNode& type) {
  if (references_ == nullptr) return true;
  const TypeNode* given = references_->at(Parts::place(value));
  const auto [entry, is_new] = subtypes_.try_emplace({given, &type});
  if (is_new) entry->second = is_subtype(*given, type, steps_, max_steps_);
  spend(0, value);
  return entry->second || refuse(Fault::signature, value, type);
}

bool Coercion::refuse(Fault fault, const Value& value, const TypeNode& type, const Label* label) {
  if (absorbing_ > 0) return false;
  const std::string wanted = clipped(describe(type));
  std::string reason;
  switch (fault) {
    case Fault::kind: reason = fmt::format("expected {}, found {}", wanted, found(value)); break;
    case Fault::range: reason = fmt::format("{} does not fit in {}", clipped(digits_of(value)), wanted); break;
    case Fault::field: reason = fmt::format("{} from {}", missing_field(*label), wanted); break;
    case Fault::unknown_case: reason = fmt::format("{} is not a case of {}", clipped(spelled(*label)), wanted); break;
    case Fault::signature: reason = fmt::format("the reference's type is not a subtype of {}", wanted); break;
  }
  if (field_ != nullptr) reason += fmt::format(" (in the field {})", clipped(spelled(*field_)));
  if (fault == Fault::field) reason += suspect_for(*label, value, type);
  if (fault == Fault::unknown_case) reason += suggestion(meant_by(*label, type));
  throw Mismatch{Parts::place(value), std::move(reason)};
}

void Coercion::spend(u64 steps, const Value& at) {
  steps_ += steps;
  if (steps_ > max_steps_) throw Mismatch{Parts::place(at), too_many_values(size_)};
}

}  // namespace tally::candid
