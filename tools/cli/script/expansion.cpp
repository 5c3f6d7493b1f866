#include "tools/cli/script/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tally::cli {
namespace {

using candid::Kind;

bool is_name_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || (c & 0x80) != 0;
}

struct Use {
  Variable variable;
  /// The offset after the name.
  std::size_t end;
};

bool is_number(Kind kind) { return kind >= Kind::nat && kind <= Kind::float64; }

/// The value as it reads inside a text: without quotes, types or grouping.
std::string plain_text(const candid::Value& value) {
  if (value.kind() == Kind::text) return value.as_text();
  if (value.kind() == Kind::blob) return std::string(text_of(value.as_blob()));
  if (value.kind() == Kind::principal || value.kind() == Kind::service) return value.as_principal().text();
  std::string text = candid::to_text(value);
  if (!is_number(value.kind())) return text;
  // A number is printed with its type, as in `1_000 : nat`.
  text.resize(text.find(' '));
  std::erase(text, '_');
  return text;
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (at < text.size() && is_name_letter(text[at])) ++at;
  return at;
}

/// Only a canister's name may hold a dash, so `$i-$j` has two counters.
std::optional<Use> plain_use_at(std::string_view text, std::size_t at, const Variables& variables) {
  if (at == text.size() || text[at] != '$') return std::nullopt;
  const std::size_t end = end_of_name(text, at + 1);
  const std::string name(text.substr(at + 1, end - at - 1));
  if (name.empty()) return std::nullopt;
  if (const std::optional<Variable> whole = variables.find(name)) return Use{*whole, end};
  const std::string start = name.substr(0, name.find('-'));
  const std::optional<Variable> variable = variables.find(start);
  if (!variable || variable->kind == Variable::Kind::canister) return std::nullopt;
  return Use{*variable, at + 1 + start.size()};
}

/// The variable that is named at `at`, if any is. Numbers complete a name that stands for nothing by itself, as in
/// `$user$i`. Texts do not, since a canister may have chosen them.
std::optional<Use> use_at(std::string_view text, std::size_t at, const Variables& variables) {
  constexpr int kMostNumbers = 4;
  if (text[at] != '$') return std::nullopt;
  if (std::optional<Use> use = plain_use_at(text, at, variables)) return use;
  std::size_t end = end_of_name(text, at + 1);
  std::string name(text.substr(at + 1, end - at - 1));
  for (int numbers = 0; numbers < kMostNumbers && !name.empty(); ++numbers) {
    const std::optional<Use> number = plain_use_at(text, end, variables);
    if (!number || !is_number(number->variable.value->kind())) break;
    name += plain_text(*number->variable.value);
    if (const std::optional<Variable> variable = variables.find(name)) return Use{*variable, number->end};
    end = end_of_name(text, number->end);
    name += text.substr(number->end, end - number->end);
    if (const std::optional<Variable> variable = variables.find(name)) return Use{*variable, end};
  }
  return std::nullopt;
}

/// Bytes that could end the string or begin an escape are escaped, as are those that might not be UTF-8.
std::string inside_string(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      escaped += c;
    } else {
      escaped += fmt::format("\\{:02x}", static_cast<std::uint8_t>(c));
    }
  }
  return escaped;
}

/// `rest` is what follows the name. A number keeps its type, unless it is a counter or the script gives it another.
std::string as_value(const Variable& variable, std::string_view rest) {
  const candid::Value& value = *variable.value;
  if (value.kind() == Kind::principal) return candid::to_text(value);
  const std::size_t next = rest.find_first_not_of(" \t\n");
  const bool is_annotated = next != std::string_view::npos && rest[next] == ':';
  if (variable.kind == Variable::Kind::counter || (is_annotated && is_number(value.kind()))) return plain_text(value);
  return "(" + candid::to_text(value) + ")";
}

/// The offset after the comment that begins at `at`. Candid's comments nest.
std::size_t end_of_comment(std::string_view text, std::size_t at) {
  std::size_t depth = 0;
  do {
    const bool opens = text.substr(at).starts_with("/*");
    const bool closes = text.substr(at).starts_with("*/");
    if (opens) ++depth;
    if (closes) --depth;
    at += opens || closes ? 2 : 1;
  } while (depth != 0 && at < text.size());
  return at;
}

}  // namespace

Expansion::Expansion(const Word& value, const Variables& variables) : marks_{{0, value.offset, false}} {
  const std::string_view source = value.text;
  bool is_in_string = false;
  std::size_t copied = 0;
  // A value may have megabytes, and what follows its last `$` needs no look.
  const std::size_t end = source.find('$') == std::string_view::npos ? 0 : source.rfind('$') + 1;
  for (std::size_t at = 0; at < end;) {
    const char c = source[at];
    if (const std::optional<Use> use = c == '$' ? use_at(source, at, variables) : std::nullopt) {
      const Variable& variable = use->variable;
      has_values |= variable.kind == Variable::Kind::counter || variable.kind == Variable::Kind::kept;
      text += source.substr(copied, at - copied);
      marks_.push_back({text.size(), value.offset + at, true});
      text += is_in_string ? inside_string(plain_text(*variable.value)) : as_value(variable, source.substr(use->end));
      marks_.push_back({text.size(), value.offset + use->end, false});
      at = use->end;
      copied = at;
    } else if (c == '/' && !is_in_string && source.substr(at).starts_with("/*")) {
      at = end_of_comment(source, at);
    } else {
      is_in_string ^= c == '"';
      at += c == '\\' ? 2 : 1;
    }
  }
  text += source.substr(copied);
}

std::size_t Expansion::script_offset(std::size_t offset) const {
  const Mark& mark = *std::prev(std::ranges::upper_bound(marks_, offset, {}, &Mark::offset));
  return mark.script_offset + (mark.is_replacement ? 0 : offset - mark.offset);
}

std::optional<Variable> variable_named(std::string_view word, const Variables& variables) {
  const std::optional<Use> use = word.empty() ? std::nullopt : use_at(word, 0, variables);
  return use && use->end == word.size() ? std::optional(use->variable) : std::nullopt;
}

std::string expand_word(const std::string& word, const Variables& variables) {
  if (word.find('$') == std::string::npos) return word;
  std::string text;
  for (std::size_t at = 0; at < word.size();) {
    const std::optional<Use> use = use_at(word, at, variables);
    if (use && use->variable.kind != Variable::Kind::canister) {
      text += plain_text(*use->variable.value);
      at = use->end;
    } else {
      text += word[at];
      ++at;
    }
  }
  return text;
}

}  // namespace tally::cli
