#include "runtime/json/writer.hpp"

#include <fmt/format.h>

#include <cassert>
#include <limits>

#include "vm/support/text.hpp"

namespace tally::json {

/// JSON has no binary values, so that kind is free to hold the digits of a number that fits no other.
Value wide_number(__uint128_t number) {
  if (number <= std::numeric_limits<std::uint64_t>::max()) return static_cast<std::uint64_t>(number);
  const std::string digits = fmt::format("{}", number);
  return Value::binary({digits.begin(), digits.end()});
}

Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value(text); }

void Writer::begin_line() {
  if (layout_ != Layout::indented) return;
  text_ += '\n';
  text_.append(2 * closings_.size(), ' ');
}

void Writer::begin_item() {
  if (follows_key_) {
    follows_key_ = false;
    return;
  }
  if (closings_.empty()) return;
  if (!is_first_item_) text_ += layout_ == Layout::spaced ? ", " : ",";
  is_first_item_ = false;
  begin_line();
}

void Writer::open(char opening, char closing) {
  begin_item();
  text_ += opening;
  closings_ += closing;
  is_first_item_ = true;
}

void Writer::close() {
  assert(!closings_.empty() && !follows_key_);
  const char closing = closings_.back();
  closings_.pop_back();
  if (!is_first_item_) begin_line();
  text_ += closing;
  is_first_item_ = false;
}

void Writer::key(std::string_view name) {
  assert(closings_.ends_with('}') && !follows_key_);
  begin_item();
  text_ += json_string(name);
  text_ += layout_ == Layout::compact ? ":" : ": ";
  follows_key_ = true;
}

template <typename Json>
void Writer::write(const Json& value) {
  if (value.is_object()) {
    open_object();
    for (const auto& [name, member] : value.template get_ref<const typename Json::object_t&>()) {
      key(name);
      write(member);
    }
    close();
    return;
  }
  if (value.is_array()) {
    open_list();
    for (const Json& item : value) write(item);
    close();
    return;
  }
  begin_item();
  if (value.is_string()) {
    text_ += json_string(value.template get_ref<const std::string&>());
  } else if (value.is_binary()) {
    text_.append(value.get_binary().begin(), value.get_binary().end());
  } else if (value.is_number_unsigned()) {
    // Most values are of this kind, and the library would set up a whole serialiser for each.
    const fmt::format_int digits(value.template get<std::uint64_t>());
    text_.append(digits.data(), digits.size());
  } else {
    text_ += value.dump();
  }
}

void Writer::value(const Value& value) { write(value); }

void Writer::member(std::string_view name, const Value& value) {
  key(name);
  write(value);
}

void Writer::members(const Value& object) {
  for (const auto& [name, value] : object.get_ref<const Value::object_t&>()) member(name, value);
}

std::string to_text(const Value& value, Layout layout) {
  Writer writer(layout);
  writer.value(value);
  return writer.take();
}

std::string to_text(const nlohmann::json& value, Layout layout) {
  Writer writer(layout);
  writer.write(value);
  return writer.take();
}

}  // namespace tally::json
