#include "tools/cli/script/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tally/candid.hpp"
#include "tally/text.hpp"
#include "tools/cli/files.hpp"

namespace tally::cli {
namespace {

struct Form {
  Verb verb;
  std::string_view name;
  std::string_view usage;
  std::size_t least_words;
  std::size_t most_words;
  bool takes_value = false;
};

constexpr std::array<Form, 14> kForms{{
    {Verb::create, "create", "NAME [ID]", 1, 2},
    {Verb::install, "install", "NAME [MODULE] [(ARGS)]", 1, 2, true},
    {Verb::reinstall, "reinstall", "NAME [MODULE] [(ARGS)]", 1, 2, true},
    {Verb::upgrade, "upgrade", "NAME [MODULE] [--skip-pre-upgrade] [--keep-heap | --replace-heap] [(ARGS)]", 1, 2,
     true},
    {Verb::call, "call", "CANISTER METHOD [(ARGS)]", 2, 2, true},
    {Verb::update, "update", "CANISTER METHOD [(ARGS)]", 2, 2, true},
    {Verb::bench, "bench", "NAME CANISTER METHOD [(ARGS)]", 3, 3, true},
    {Verb::expect, "expect", "(VALUES), or expect reject [TEXT]", 0, 1},
    {Verb::advance, "advance", "DURATION", 1, 1},
    {Verb::caller, "caller", "PRINCIPAL", 1, 1},
    {Verb::cycles, "cycles", "NAME AMOUNT", 2, 2},
    {Verb::env, "env", "NAME VARIABLE VALUE", 3, 3},
    {Verb::stable, "stable", "NAME FILE", 2, 2},
    {Verb::http, "http", "URL STATUS [BODY | @FILE], or http URL fail MESSAGE", 2, 3},
}};

}  // namespace

Script::Script(std::string name, std::string_view text) : name_(std::move(name)), text_(normalised_text(text, name_)) {
  for (; at_ < text_.size(); ++at_) {
    if (skip_blanks()) statements.push_back(statement());
  }
}

std::string Script::at(std::size_t offset, std::string_view cause) const {
  return candid::TextError(name_, text_, std::min(offset, text_.size()), cause).what();
}

/// Gives whether the line has more.
bool Script::skip_blanks() {
  at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
  if (text_[at_] == '#') at_ = std::min(text_.find('\n', at_), text_.size());
  return at_ < text_.size() && text_[at_] != '\n';
}

/// The position of the closing quote.
std::size_t Script::end_of_string(std::size_t quote) const {
  for (std::size_t at = quote + 1; at < text_.size(); at += text_[at] == '\\' ? 2 : 1) {
    if (text_[at] == '"') return at;
  }
  fail(quote, "this string never ends");
}

Word Script::word() {
  const std::size_t start = at_;
  if (text_[start] != '"') {
    at_ = std::min(text_.find_first_of(" \t\n(", start + 1), text_.size());
    return {text_.substr(start, at_ - start), start};
  }
  at_ = end_of_string(start) + 1;
  try {
    return {candid::parse(std::string_view(text_).substr(start, at_ - start)).at(0).as_text(), start};
  } catch (const candid::TextError& error) {
    fail(start + error.offset(), error.reason());
  }
}

/// To the first end of a line at which no bracket is open.
Word Script::value() {
  Word value{"", at_};
  std::size_t depth = 0;
  while (at_ < text_.size() && (depth != 0 || text_[at_] != '\n')) {
    const std::string_view rest = std::string_view(text_).substr(at_);
    std::size_t length = 1;
    if (rest[0] == '"') length = end_of_string(at_) + 1 - at_;
    if (rest.starts_with("/*")) length = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    const bool is_comment = rest[0] == '#' || rest.starts_with("//");
    if (is_comment) length = std::min(rest.find('\n'), rest.size());
    is_comment ? value.text.append(length, ' ') : value.text.append(rest.substr(0, length));
    depth += rest[0] == '(' || rest[0] == '{' ? 1 : 0;
    depth -= depth != 0 && (rest[0] == ')' || rest[0] == '}') ? 1 : 0;
    at_ += length;
  }
  if (depth != 0) fail(value.offset, "a bracket in this value is never closed");
  return value;
}

Statement Script::statement() {
  const Word first = word();
  const auto* form = std::ranges::find(kForms, first.text, &Form::name);
  if (form == kForms.end()) {
    std::vector<std::string_view> names;
    names.reserve(kForms.size());
    for (const Form& each : kForms) names.push_back(each.name);
    fail(first.offset,
         fmt::format("there is no statement '{:.60}'; there are {}", printable(first.text), fmt::join(names, ", ")));
  }
  const auto misused = [&](std::size_t offset) {
    fail(offset, fmt::format("the form is: {} {}", form->name, form->usage));
  };
  Statement statement{.verb = form->verb, .offset = first.offset, .value = {"()", first.offset}};
  if (form->verb == Verb::expect) {
    if (!skip_blanks()) misused(first.offset);
    if (text_.compare(at_, 6, "reject") != 0) {
      statement.value = value();
      return statement;
    }
    if (word().text != "reject") misused(first.offset);
    statement.verb = Verb::expect_reject;
  }
  while (skip_blanks()) {
    if (text_[at_] == '(' && form->takes_value) {
      statement.value = value();
    } else if (form->verb == Verb::upgrade && text_.compare(at_, 2, "--") == 0) {
      const Word& flag = statement.flags.emplace_back(word());
      if (flag.text != "--skip-pre-upgrade" && flag.text != "--keep-heap" && flag.text != "--replace-heap")
        misused(flag.offset);
    } else {
      if (statement.words.size() == form->most_words) misused(at_);
      statement.words.push_back(word());
    }
  }
  if (statement.words.size() < form->least_words) misused(first.offset);
  return statement;
}

}  // namespace tally::cli
