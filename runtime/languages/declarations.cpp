#include "runtime/languages/declarations.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>

namespace tally::runtime {
namespace {

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, token) != 0;
}

bool is_in_identifier(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '#' || c == '\\' ||
         (c & 0x80) != 0;
}

/// esbuild writes a letter beyond ASCII as `\uXXXX`.
std::string unescaped(std::string_view identifier) {
  constexpr std::size_t kEscapeBytes = 6;
  std::string name;
  while (!identifier.empty()) {
    u32 letter = 0;
    const bool is_escape = identifier.size() >= kEscapeBytes && identifier.starts_with("\\u") &&
                           std::from_chars(&identifier[2], identifier.data() + kEscapeBytes, letter, 16).ptr ==
                               identifier.data() + kEscapeBytes &&
                           letter >= 0x80;
    if (!is_escape) {
      name += identifier[0];
    } else if (letter < 0x800) {
      name += {static_cast<char>(0xc0 | letter >> 6), static_cast<char>(0x80 | (letter & 0x3f))};
    } else {
      name += {static_cast<char>(0xe0 | letter >> 12), static_cast<char>(0x80 | (letter >> 6 & 0x3f)),
               static_cast<char>(0x80 | (letter & 0x3f))};
    }
    identifier.remove_prefix(is_escape ? kEscapeBytes : 1);
  }
  return name;
}

/// The length of the string or comment at the start, or 0. A quote in a regular expression looks like the start of a
/// string, so one ends with its line at the latest.
std::size_t length_of_text(std::string_view rest) {
  const auto through = [&](std::string_view end) {
    return std::min(rest.find(end, 2), rest.size() - end.size()) + end.size();
  };
  if (rest.starts_with("//")) return through("\n");
  if (rest.starts_with("/*")) return through("*/");
  const char quote = rest[0];
  if (quote != '"' && quote != '\'' && quote != '`') return 0;
  std::size_t at = 1;
  while (at < rest.size() && rest[at] != quote && (rest[at] != '\n' || quote == '`')) at += rest[at] == '\\' ? 2 : 1;
  return std::min(at + 1, rest.size());
}

/// Identifiers, strings, arrows, runs of `=`, and single characters. There are no comments among them.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) {
    for (std::string_view rest = text; !rest.empty();) {
      std::size_t length = std::max({length_of_text(rest), identifier_at(rest).size(), std::size_t{1}});
      if (rest[0] == '=') length = rest.starts_with("=>") ? 2 : std::min(rest.find_first_not_of('='), rest.size());
      const bool is_comment = rest.starts_with("//") || rest.starts_with("/*");
      if (!is_comment && std::isspace(static_cast<unsigned char>(rest[0])) == 0) all_.push_back(rest.substr(0, length));
      rest.remove_prefix(length);
    }
    closers_.assign(all_.size(), size());
    std::vector<i64> open;
    for (i64 at = 0; at < size(); ++at) {
      if (all_[at] == "(") open.push_back(at);
      if (all_[at] != ")" || open.empty()) continue;
      closers_[open.back()] = at;
      open.pop_back();
    }
  }

  [[nodiscard]] i64 size() const { return std::ssize(all_); }
  /// Empty beyond either end.
  std::string_view operator[](i64 at) const { return at >= 0 && at < size() ? all_[at] : ""; }
  [[nodiscard]] u32 offset(i64 at) const { return all_[at].data() - text_.data(); }
  [[nodiscard]] bool is_identifier(i64 at) const { return !identifier_at((*this)[at]).empty(); }
  [[nodiscard]] i64 first_from(u32 offset) const {
    return std::ranges::lower_bound(all_, text_.data() + offset, {},
                                    [](std::string_view token) { return token.data(); }) -
           all_.begin();
  }
  [[nodiscard]] i64 after_brackets(i64 open) const { return open < size() ? closers_[open] + 1 : open; }
  [[nodiscard]] Declaration declaration(i64 at) const { return {unescaped(all_[at]), offset(at)}; }

 private:
  std::string_view text_;
  std::vector<std::string_view> all_;
  std::vector<i64> closers_;
};

/// The variable, property or key that what begins at this token is given to.
Declaration receiver_of(const Tokens& tokens, i64 at) {
  const bool is_key = tokens[at - 1] == ":" && is_one_of(tokens[at - 3], {"", "{", ","});
  if (!tokens.is_identifier(at - 2) || (!is_key && tokens[at - 1] != "=")) return {};
  Declaration found = tokens.declaration(at - 2);
  if (tokens[at - 3] == "." && tokens[at - 4] == "prototype" && tokens.is_identifier(at - 6))
    found.name = std::string(tokens[at - 6]) + '.' + found.name;
  return found;
}

/// The name of the function, class or method that begins at this token.
Declaration declared_at(const Tokens& tokens, i64 first) {
  i64 at = first;
  if (tokens[at] == "async" && tokens[at + 1] != "=>") ++at;
  const bool is_class = tokens[at] == "class";
  const bool has_keyword = is_class || tokens[at] == "function";
  if (has_keyword) ++at;
  if (tokens[at] == "*") ++at;
  if (has_keyword) {
    // esbuild gives a class that mentions itself a second name, after the variable's.
    Declaration received = receiver_of(tokens, first);
    const bool is_named = tokens.is_identifier(at) && tokens[at] != "extends";
    return is_named && (!is_class || received.name.empty()) ? tokens.declaration(at) : received;
  }
  if (is_one_of(tokens[at], {"get", "set"}) && tokens.is_identifier(at + 1) && tokens[at + 2] == "(")
    return {std::string(tokens[at]) + ' ' + unescaped(tokens[at + 1]), tokens.offset(at + 1)};
  if (tokens.is_identifier(at) && tokens[at + 1] == "(") return tokens.declaration(at);
  if (tokens[at] == "[" && tokens[at + 1] == "Symbol" && tokens[at + 4] == "]")
    return {"[Symbol." + std::string(tokens[at + 3]) + ']', tokens.offset(at)};
  return receiver_of(tokens, first);
}

bool is_method(const Tokens& tokens, i64 at) {
  if (is_one_of(tokens[at - 1], {".", "new", "?", "@"})) return false;
  // Type parameters come before the others.
  constexpr i64 kLongestTypes = 32;
  i64 open = at + 1;
  if (tokens[open] == "<") {
    while (open < at + kLongestTypes && (tokens[open - 1] != ">" || tokens[open] != "(")) ++open;
  }
  return tokens[open] == "(" && is_one_of(tokens[tokens.after_brackets(open)], {"{", ":"});
}

}  // namespace

std::string_view identifier_at(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_in_identifier) - text.begin());
}

Declaration declaration_at(std::string_view line, u32 start) {
  const Tokens tokens(line);
  const i64 first = tokens.first_from(start);
  if (first == tokens.size() || tokens.offset(first) != start) return {"", start};
  Declaration found = declared_at(tokens, first);
  if (found.name.empty()) return {"", start};
  if (tokens[first] == "class") found.name += ".constructor";
  return found;
}

std::string scope_opened_by(std::string_view line) {
  const Tokens tokens(line);
  i64 at = 0;
  while (is_one_of(tokens[at], {"var", "let", "const", "export", "static", "return"})) ++at;
  if (is_one_of(tokens[at], {"if", "for", "while", "switch", "catch", "with", "await", "else", "new"})) return "";
  // What a variable or a key is given must itself be a function, a class or an object, and no call with one inside.
  if (is_one_of(tokens[at + 1], {"=", ":"})) {
    const i64 value = at + 2 + (tokens[at + 2] == "async" ? 1 : 0);
    const bool is_arrow = tokens[tokens[value] == "(" ? tokens.after_brackets(value) : value + 1] == "=>";
    return tokens.is_identifier(at) && (is_arrow || is_one_of(tokens[value], {"function", "class", "{"}))
               ? unescaped(tokens[at])
               : "";
  }
  const Declaration found = declared_at(tokens, at);
  if (found.name.empty()) return "";
  const i64 name = tokens.first_from(found.offset);
  return tokens[name - 1] == "class" || tokens[name] == "[" || is_method(tokens, name) ? found.name : "";
}

u32 functions_in(std::string_view line) {
  const Tokens tokens(line);
  u32 functions = 0;
  for (i64 at = 0; at < tokens.size(); ++at) functions += is_one_of(tokens[at], {"=>", "function"}) ? 1 : 0;
  return functions;
}

std::vector<Declaration> declarations_like(std::string_view name, std::string_view text) {
  const auto stem_of = [](std::string_view word) {
    return std::string(word.substr(0, word.find_last_not_of("0123456789") + 1));
  };
  const std::string stem = stem_of(unescaped(name));
  const Tokens tokens(text);
  std::vector<Declaration> found;
  for (i64 at = 0; at < tokens.size(); ++at) {
    if (!tokens.is_identifier(at) || stem_of(unescaped(tokens[at])) != stem) continue;
    const bool has_keyword = is_one_of(tokens[at - 1], {"function", "class", "const", "let", "var"}) ||
                             (tokens[at - 1] == "*" && tokens[at - 2] == "function");
    if (has_keyword || is_method(tokens, at)) found.push_back(tokens.declaration(at));
  }
  return found;
}

}  // namespace tally::runtime
