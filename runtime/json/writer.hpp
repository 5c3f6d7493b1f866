// The one place where JSON becomes text: for the command line, the server, stored files and the profile's page.
//
// Values are nlohmann's, but its `dump` is not enough. It cannot write an amount of cycles, which has 128 bits, or a
// list that is too long to hold, and it leaves in strings what a terminal or an HTML page would act on.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tally::json {

/// An object keeps its members in the order in which they were added.
using Value = nlohmann::ordered_json;

/// A whole number of any size, which is written with all its digits.
Value wide_number(__uint128_t number);
/// Null in place of an empty text.
Value text_or_null(std::string_view text);

template <typename Item>
Value or_null(const std::optional<Item>& item) {
  return item ? Value(*item) : Value();
}

template <typename Items, typename ToValue>
Value list_of(const Items& items, const ToValue& to_value) {
  Value list = Value::array();
  for (const auto& item : items) list.push_back(to_value(item));
  return list;
}

enum class Layout : std::uint8_t {
  compact,
  /// One line, with a space after each comma and colon.
  spaced,
  /// A line for each member and item.
  indented,
};

/// Writes a document piece by piece, so that a long one need never be held whole.
class Writer {
 public:
  explicit Writer(Layout layout) : layout_(layout) {}

  void open_object() { open('{', '}'); }
  void open_list() { open('[', ']'); }
  /// Closes the object or list that was opened last.
  void close();

  /// Begins a member of the open object. Its value must be written next.
  void key(std::string_view name);
  void value(const Value& value);
  void member(std::string_view name, const Value& value);
  /// Adds each member of `object`, which may be empty but not null, to the open object.
  void members(const Value& object);
  /// Tells the writer that the caller puts the next value into the output itself, after what `take` gives.
  void leave_out_value() { begin_item(); }

  /// Writes a list without making a Value of the whole of it.
  template <typename Items, typename ToValue>
  void list_member(std::string_view name, const Items& items, const ToValue& to_value) {
    key(name);
    open_list();
    for (const auto& item : items) value(to_value(item));
    close();
  }

  /// The text that has been written since it was last taken.
  [[nodiscard]] const std::string& text() const { return text_; }
  std::string take() { return std::exchange(text_, {}); }
  /// As `take`, but it keeps the memory for the text that follows.
  void forget_text() { text_.clear(); }

 private:
  friend std::string to_text(const nlohmann::json& value, Layout layout);

  void open(char opening, char closing);
  void begin_item();
  void begin_line();
  template <typename Json>
  void write(const Json& value);

  Layout layout_;
  std::string text_;
  /// The closing bracket of each open object and list, the outermost first.
  std::string closings_;
  bool is_first_item_ = true;
  bool follows_key_ = false;
};

std::string to_text(const Value& value, Layout layout);
/// For the type that JSON is read into, whose objects are sorted by key.
std::string to_text(const nlohmann::json& value, Layout layout);

}  // namespace tally::json
