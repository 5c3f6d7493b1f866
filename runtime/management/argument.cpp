#include "runtime/management/argument.hpp"

namespace tally::runtime {

template <typename Read>
auto Argument::checked(Read read) const {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.what());
  }
}

void Argument::fail(std::string_view cause) const {
  const std::string place = name_.empty() ? "" : fmt::format("'{}' in ", name_);
  refuse(ErrorCode::invalid_management_payload, "Error decoding candid: {}the argument of {}: {}", place, method_,
         cause);
}

Argument Argument::operator[](std::string_view name) const {
  return {*checked([&] { return &value_->field(name); }), method_, name};
}

std::optional<Argument> Argument::optional(std::string_view name) const {
  const candid::Value* found = checked([&] { return value_->optional_field(name); });
  return found != nullptr ? std::optional(Argument(*found, method_, name)) : std::nullopt;
}

std::optional<Argument> Argument::content() const {
  const candid::Value* found = value_->as_opt();
  return found != nullptr ? std::optional(Argument(*found, method_, name_)) : std::nullopt;
}

bool Argument::is(std::string_view name) const {
  return checked([&] { return value_->find(name) != nullptr; });
}

bool Argument::is_set(std::string_view name) const {
  const std::optional<Argument> flag = optional(name);
  return flag && flag->boolean();
}

std::vector<Argument> Argument::items() const {
  std::vector<Argument> items;
  for (const candid::Value& item : checked([&] { return value_->items(); })) items.emplace_back(item, method_, name_);
  return items;
}

Principal Argument::principal() const {
  return checked([&] { return value_->as_principal(); });
}

ByteView Argument::blob() const {
  return checked([&] { return value_->as_blob(); });
}

Bytes Argument::bytes() const {
  const ByteView view = blob();
  return {view.begin(), view.end()};
}

std::string Argument::text() const {
  return checked([&] { return value_->as_text(); });
}

bool Argument::boolean() const {
  return checked([&] { return value_->as_bool(); });
}

u64 Argument::nat64() const {
  return checked([&] { return value_->as_nat64(); });
}

Cycles Argument::nat128() const {
  return checked([&] { return value_->as_nat128(); });
}

i64 Argument::int64() const {
  return checked([&] { return value_->as_int64(); });
}

double Argument::real() const {
  return checked([&] { return value_->as_float(); });
}

std::string Argument::method() const {
  return checked([&] { return std::string(value_->method()); });
}

}  // namespace tally::runtime
