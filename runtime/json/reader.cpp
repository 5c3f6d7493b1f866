#include "runtime/json/reader.hpp"

#include <fmt/core.h>

#include <map>

#include "runtime/json/writer.hpp"
#include "vm/support/text.hpp"

namespace tally::json {
namespace {

constexpr std::size_t kDeepestJson = 64;
constexpr std::size_t kMostJsonValues = 1'000'000;

/// The contents of strings, by their place among all the strings and keys of a text.
using LeftOut = std::map<std::size_t, std::string_view>;

/// The parser takes a string a byte at a time, and base64 comes to megabytes. So it is given the text with each long
/// string left empty, if that string has nothing for it to check or to translate.
class Abridged {
 public:
  explicit Abridged(std::string_view whole) {
    constexpr std::size_t kLongString = 1024;
    std::size_t copied = 0;
    std::size_t open = whole.find('"');
    for (std::size_t number = 0; open != std::string_view::npos; ++number) {
      const std::size_t close = closing_quote(whole, open);
      if (close == std::string_view::npos) break;
      const std::string_view contents = whole.substr(open + 1, close - open - 1);
      if (contents.size() >= kLongString && is_plain(contents)) {
        text += whole.substr(copied, open + 1 - copied);
        left_out.emplace(number, contents);
        copied = close;
      }
      open = whole.find('"', close + 1);
    }
    text += whole.substr(copied);
  }

  std::string text;
  LeftOut left_out;

 private:
  /// A quote after an odd number of backslashes is escaped.
  static std::size_t closing_quote(std::string_view text, std::size_t open) {
    std::size_t at = text.find('"', open + 1);
    while (at != std::string_view::npos && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0)
      at = text.find('"', at + 1);
    return at;
  }
  /// It has no early exit, so that the compiler can use vectors.
  static bool is_plain(std::string_view contents) {
    std::uint8_t others = 0;
    for (const char c : contents) others |= static_cast<std::uint8_t>(static_cast<signed char>(c) < ' ') | (c == '\\');
    return others == 0;
  }
};

/// Builds the document from the parser's events, which alone give the digits of a number that fits no integer.
class ExactBuilder final : public nlohmann::json_sax<Json> {
 public:
  ExactBuilder(Json& document, LeftOut left_out) : next_(&document), left_out_(std::move(left_out)) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& digits) override {
    const bool is_whole = digits.find_first_not_of("0123456789") == std::string::npos;
    return add(is_whole ? Json(digits) : Json(value));
  }
  bool string(std::string& value) override { return add(whole_string(value)); }
  bool binary(binary_t& value) override { return add(std::move(value)); }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    next_ = &(*open_.back())[whole_string(name)];
    return true;
  }
  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) override {
    throw Error(fmt::format("the text is not JSON: {:.300}", valid_utf8(error.what())));
  }

 private:
  std::string whole_string(std::string& given) {
    const auto found = left_out_.find(strings_);
    ++strings_;
    return found != left_out_.end() ? std::string(found->second) : std::move(given);
  }
  bool add(Json value) {
    ++values_;
    if (values_ > kMostJsonValues) throw Error(fmt::format("there are more than {} JSON values", kMostJsonValues));
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() == kDeepestJson) throw Error(fmt::format("the JSON nests more than {} deep", kDeepestJson));
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  /// Where the next value goes, unless it is an item of a list.
  Json* next_;
  std::vector<Json*> open_;
  std::size_t values_ = 0;
  LeftOut left_out_;
  std::size_t strings_ = 0;
};

Json build(std::string_view text, LeftOut left_out) {
  Json json;
  ExactBuilder builder(json, std::move(left_out));
  if (!text.empty()) Json::sax_parse(text, &builder);
  return json;
}

}  // namespace

Json parse_json(std::string_view text) try {
  Abridged abridged(text);
  return build(abridged.text, std::move(abridged.left_out));
} catch (const Error&) {
  // This fails too, and names the place in the whole text.
  return build(text, {});
}

std::string to_text(const Json& json) { return json::to_text(json, json::Layout::compact); }

void mistyped(std::string_view name, std::string_view kind) { throw Error(fmt::format("'{}' must be {}", name, kind)); }

const Json* optional_member(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && !found->is_null() ? &*found : nullptr;
}

const Json& member(const Json& object, const char* name) {
  const Json* found = optional_member(object, name);
  if (found == nullptr) throw Error(fmt::format("the JSON lacks '{}'", name));
  return *found;
}

std::string text_member(const Json& object, const char* name) {
  if (!member(object, name).is_string()) mistyped(name, "a string");
  return member(object, name);
}

const Json& list_member(const Json& object, const char* name) {
  if (!member(object, name).is_array()) mistyped(name, "a list");
  return member(object, name);
}

__uint128_t number_member(const Json& object, const char* name, __uint128_t most) {
  const Json& value = member(object, name);
  if (!value.is_number_unsigned() && !value.is_string()) mistyped(name, "a whole number");
  const __uint128_t number =
      value.is_string() ? parse_whole_number(value.get_ref<const std::string&>()) : value.get<std::uint64_t>();
  if (number > most) throw Error(fmt::format("'{}' may be at most {}", name, most));
  return number;
}

}  // namespace tally::json
