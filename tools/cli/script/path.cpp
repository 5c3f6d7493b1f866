#include "tools/cli/script/path.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tally::cli {
namespace {

using candid::Kind;
using candid::Value;

constexpr std::string_view kContent = "?";

std::optional<std::uint32_t> number_in(std::string_view step) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), number);
  return error == std::errc{} && end == step.end() ? std::optional(number) : std::nullopt;
}

const Value& content_of(const Value& value) {
  const Value* content = value.as_opt();
  if (content == nullptr) throw Error("the value there is null");
  return *content;
}

const Value& part_of(const Value& value, const std::string& step) {
  if (step == kContent) return content_of(value);
  if (value.kind() == Kind::opt) return part_of(content_of(value), step);
  const std::optional<std::uint32_t> number = number_in(step);
  if (value.kind() == Kind::vec && number) {
    if (*number >= value.items().size()) throw Error(fmt::format("the vector's length is {}", value.items().size()));
    return value.items()[*number];
  }
  if (value.kind() == Kind::record || value.kind() == Kind::variant) {
    const std::uint32_t id = number ? *number : candid::Label(step).id();
    for (const candid::Field& field : value.fields()) {
      if (field.label.id() == id) return field.value;
    }
  }
  constexpr std::size_t kLongest = 400;
  const std::string text = candid::to_text(value);
  throw Error(fmt::format("the value there is {}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : ""));
}

}  // namespace

Path::Path(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const bool has_dot = text[at] == '.';
    if (has_dot) ++at;
    const bool is_content = text.substr(at).starts_with(kContent);
    const std::size_t end = is_content ? at + 1 : std::min(text.find_first_of(".?", at), text.size());
    if (end == at || (at != 0 && !has_dot && !is_content))
      throw Error("a path is names and numbers after dots, with ? for an option's content, such as .Ok.items.0.memo?");
    steps_.emplace_back(text.substr(at, end - at));
    at = end;
  }
}

const Value& Path::follow(const Value& whole) const {
  const Value* value = &whole;
  for (const std::string& step : steps_) {
    try {
      value = &part_of(*value, step);
    } catch (const Error& error) {
      throw Error(fmt::format("the reply has no '{}': {}", step, error.what()));
    }
  }
  return *value;
}

}  // namespace tally::cli
