#include "tools/cli/script/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tally/candid.hpp"
#include "tally/subnet.hpp"
#include "tools/cli/project/files.hpp"
#include "tools/cli/script/path.hpp"
#include "tools/cli/session/users.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// It bounds the recursion of everything that walks statements.
constexpr std::size_t kDeepestRepeat = 64;

constexpr std::array<Form, 22> kForms{{
    {Verb::create, "create", "NAME [ID]", 1, 2},
    {Verb::install, "install", "NAME [MODULE] [(ARGS)]", 1, 2, true},
    {Verb::reinstall, "reinstall", "NAME [MODULE] [(ARGS)]", 1, 2, true},
    {Verb::upgrade, "upgrade", "NAME [MODULE] [--skip-pre-upgrade] [--keep-heap | --replace-heap] [(ARGS)]", 1, 2,
     true},
    {Verb::call, "call", "CANISTER METHOD [(ARGS)]", 2, 2, true},
    {Verb::update, "update", "CANISTER METHOD [(ARGS)]", 2, 2, true},
    {Verb::bench, "bench", "NAME CANISTER METHOD [(ARGS)], or bench NAME upgrade CANISTER ...", 2, 2, true},
    {Verb::profile, "profile", "CANISTER METHOD [(ARGS)], or profile upgrade CANISTER ...", 2, 2, true},
    {Verb::start, "start", "LABEL CANISTER METHOD [(ARGS)]", 3, 3, true},
    {Verb::await, "await", "LABEL", 1, 1},
    {Verb::expect, "expect", "[PATH] (VALUES), expect reject [TEXT], expect anything, or expect no trap [TEXT]", 0, 1},
    {Verb::let, "let", "NAME [PATH]", 1, 2},
    {Verb::repeat, "repeat", "COUNT [COUNTER]", 1, 2},
    {Verb::end, "end", "", 0, 0},
    {Verb::advance, "advance", "DURATION", 1, 1},
    {Verb::caller, "caller", "USER, or caller PRINCIPAL", 1, 1},
    {Verb::cycles, "cycles", "NAME AMOUNT", 2, 2},
    {Verb::fund, "fund", "USER AMOUNT [icp | cycles]", 2, 3},
    {Verb::env, "env", "NAME VARIABLE VALUE", 3, 3},
    {Verb::stable, "stable", "NAME FILE", 2, 2},
    {Verb::http, "http", "URL STATUS [BODY | @FILE], or http URL fail MESSAGE", 2, 3},
    {Verb::folder, "folder", "DIR", 1, 1},
}};

}  // namespace

std::span<const Form> statement_forms() { return kForms; }

bool is_any_profiled(std::span<const Statement> statements) {
  return std::ranges::any_of(
      statements, [](const Statement& statement) { return statement.is_profiled || is_any_profiled(statement.body); });
}

std::uint64_t repeat_count(std::string_view text) {
  const __uint128_t count = parse_whole_number(text);
  if (count > ~std::uint64_t{0}) throw Error("the count does not fit in 64 bits");
  return static_cast<std::uint64_t>(count);
}

Script::Script(std::string name, std::string_view text) : name_(std::move(name)), text_(normalised_text(text, name_)) {}

Script::Script(std::string name, LineSource lines) : name_(std::move(name)), lines_(std::move(lines)) {}

std::optional<Statement> Script::next() try {
  std::optional<Statement> statement = next_at(0);
  if (statement && statement->verb == Verb::end) fail(statement->offset, "this end has no repeat");
  return statement;
} catch (const Error&) {
  at_ = text_.size();
  throw;
}

std::vector<Statement> Script::rest() {
  std::vector<Statement> statements;
  while (std::optional<Statement> statement = next()) statements.push_back(std::move(*statement));
  return statements;
}

std::vector<Statement> Script::all() {
  std::vector<Statement> statements = rest();
  if (statements.empty()) throw Error(name_ + " has no statement, so nothing was run");
  return statements;
}

/// Reads lines until the text reaches the offset, and gives whether it does.
bool Script::has(std::size_t offset, bool continues) {
  while (offset >= text_.size() && lines_) {
    if (const std::optional<std::string> line = lines_(continues)) {
      text_ += normalised_text(*line, name_);
    } else {
      lines_ = nullptr;
    }
  }
  return offset < text_.size();
}

/// `depth` counts the blocks that are open. An `end` is a statement here.
std::optional<Statement> Script::next_at(std::size_t depth) {
  while (has(at_, depth != 0)) {
    if (!skip_blanks()) {
      at_ = std::min(at_ + 1, text_.size());
      continue;
    }
    Statement found = statement();
    check_words(found);
    if (found.verb == Verb::repeat) read_body(found, depth + 1);
    return found;
  }
  return std::nullopt;
}

void Script::read_body(Statement& repeat, std::size_t depth) {
  if (depth > kDeepestRepeat) fail(repeat.offset, fmt::format("repeats nest at most {} deep", kDeepestRepeat));
  for (;;) {
    std::optional<Statement> inner;
    try {
      inner = next_at(depth);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (!on_faulty_line) throw;
      on_faulty_line(error);
      at_ = text_.size();
      continue;
    }
    if (!inner) fail(repeat.offset, "this repeat has no end");
    if (inner->verb == Verb::end) return;
    repeat.body.push_back(std::move(*inner));
  }
}

/// A word that holds a variable can be checked only when its statement runs.
void Script::check_words(const Statement& statement) const {
  if (statement.verb != Verb::let && statement.verb != Verb::repeat && statement.verb != Verb::expect) return;
  for (const Word& word : statement.words) {
    // `let NAME PATH` has its variable's name first, and `repeat COUNT COUNTER` has it second.
    const bool is_first = &word == statement.words.data();
    const bool is_name = is_first == (statement.verb == Verb::let) && statement.verb != Verb::expect;
    try {
      if (is_name && !is_plain_name(word.text))
        throw Error("a variable's name is letters, digits and underscores, with no digit first");
      if (is_name || word.text.find('$') != std::string::npos) continue;
      if (statement.verb == Verb::repeat) repeat_count(word.text);
      if (statement.verb != Verb::repeat) static_cast<void>(Path(word.text));
    } catch (const Error& error) {
      fail(word.offset, error.what());
    }
  }
}

std::string Script::at(std::size_t offset, std::string_view cause) const {
  return candid::TextError(name_, text_, std::min(offset, text_.size()), cause).what();
}

std::size_t Script::line_number(std::size_t offset) const {
  return std::ranges::count(std::string_view(text_).substr(0, offset), '\n') + 1;
}

std::string_view Script::line_from(std::size_t offset) const {
  return trimmed(std::string_view(text_).substr(offset, text_.find('\n', offset) - offset));
}

/// Gives whether the line has more.
bool Script::skip_blanks() {
  at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
  if (text_[at_] == '#') at_ = std::min(text_.find('\n', at_), text_.size());
  return at_ < text_.size() && text_[at_] != '\n';
}

/// The position of the closing quote.
std::size_t Script::end_of_string(std::size_t quote) {
  for (std::size_t at = quote + 1; has(at); at += text_[at] == '\\' ? 2 : 1) {
    if (text_[at] == '"') return at;
  }
  fail(quote, "this string never ends");
}

/// The position after the comment's `*/`, or the end of the text. Candid's comments nest.
std::size_t Script::end_of_comment(std::size_t start) {
  std::size_t depth = 0;
  for (std::size_t at = start; has(at + 1);) {
    const bool opens = text_.compare(at, 2, "/*") == 0;
    const bool closes = text_.compare(at, 2, "*/") == 0;
    if (opens) ++depth;
    if (closes) --depth;
    at += opens || closes ? 2 : 1;
    if (depth == 0) return at;
  }
  return text_.size();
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

/// Reads Candid text or JSON up to the first end of a line at which no bracket is open. Strings and block comments are
/// passed whole, so that their brackets do not count. A line comment becomes spaces, so that offsets still match the
/// script's.
Word Script::value() {
  Word value{"", at_};
  std::size_t depth = 0;
  while (has(at_) && (depth != 0 || text_[at_] != '\n')) {
    const char first = text_[at_];
    std::size_t end = at_ + 1;
    if (first == '"') end = end_of_string(at_) + 1;
    if (text_.compare(at_, 2, "/*") == 0) end = end_of_comment(at_);
    if (first == '#' || text_.compare(at_, 2, "//") == 0) {
      end = std::min(text_.find('\n', at_), text_.size());
      value.text.append(end - at_, ' ');
    } else {
      value.text.append(text_, at_, end - at_);
    }
    if (first == '(' || first == '{' || first == '[') ++depth;
    if (depth != 0 && (first == ')' || first == '}' || first == ']')) --depth;
    at_ = end;
  }
  if (depth != 0) fail(value.offset, "a bracket in this value is never closed");
  return value;
}

/// Reads the words after `expect` that say what kind it is. It gives nothing if they are wrong.
std::optional<Verb> Script::kind_of_expect() {
  if (!skip_blanks()) return std::nullopt;
  const std::string_view rest = line_from(at_);
  const bool names_kind =
      rest.starts_with("reject") || rest.starts_with("anything") || rest.starts_with("no ") || rest.starts_with("no\t");
  if (!names_kind) return Verb::expect;
  const std::string kind = word().text;
  if (kind == "reject") return Verb::expect_reject;
  if (kind == "anything" && !skip_blanks()) return Verb::expect_anything;
  if (kind == "no" && skip_blanks() && word().text == "trap") return Verb::expect_no_trap;
  return std::nullopt;
}

void Script::refuse_misuse(const Form& form, std::size_t offset) const {
  fail(offset, fmt::format("the form is: {}{}{}", form.name, form.usage.empty() ? "" : " ", form.usage));
}

/// Reads what follows `bench` or `profile` up to the canister, and gives the form of the rest.
const Form* Script::read_prefix(const Form& form, Statement& statement) {
  statement.verb = Verb::call;
  statement.is_profiled = form.verb == Verb::profile;
  if (form.verb == Verb::bench) {
    if (!skip_blanks() || text_[at_] == '(') refuse_misuse(form, statement.offset);
    statement.benchmark = word();
  }
  if (!skip_blanks() || text_[at_] == '"') return &form;
  const std::size_t start = at_;
  const auto* inner = std::ranges::find(kForms, word().text, &Form::name);
  if (inner == kForms.end() || !installs(inner->verb)) {
    at_ = start;
    return &form;
  }
  statement.verb = inner->verb;
  return inner;
}

void Script::read_expect(const Form& form, Statement& statement) {
  const std::optional<Verb> kind = kind_of_expect();
  if (!kind) refuse_misuse(form, statement.offset);
  statement.verb = *kind;
  if (statement.verb != Verb::expect) return;
  if (text_[at_] == '.' || text_[at_] == '?') {
    statement.words.push_back(word());
    if (!skip_blanks()) refuse_misuse(form, statement.offset);
  }
  statement.value = value();
  statement.has_value = true;
}

void Script::read_flag(const Form& form, Statement& statement) {
  const Word flag = word();
  const bool is_of_upgrade =
      flag.text == "--skip-pre-upgrade" || flag.text == "--keep-heap" || flag.text == "--replace-heap";
  if (is_of_upgrade && form.verb == Verb::upgrade) return statement.flags.push_back(flag);
  if (flag.text != "--arg-text" && flag.text != "--arg-hex") refuse_misuse(form, flag.offset);
  if (statement.has_value) fail(flag.offset, "the statement has its argument already");
  if (!skip_blanks()) fail(flag.offset, flag.text + " needs a value");
  statement.has_value = true;
  statement.format = flag.text == "--arg-text" ? ValueFormat::text : ValueFormat::hex;
  // JSON needs no quotes around it, and so no escapes in it.
  const bool is_json = text_[at_] == '{' || text_[at_] == '[';
  statement.value = is_json ? value() : word();
  if (is_json) statement.value.text = trimmed(statement.value.text);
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
  Statement statement{.verb = form->verb, .offset = first.offset, .value = {"()", first.offset}};
  if (form->verb == Verb::bench || form->verb == Verb::profile) form = read_prefix(*form, statement);
  if (form->verb == Verb::expect) read_expect(*form, statement);
  if (statement.verb == Verb::expect) return statement;
  while (skip_blanks()) {
    // A method's name may begin with dashes too.
    const bool may_be_flag =
        form->verb == Verb::upgrade || (form->takes_value && statement.words.size() >= form->least_words);
    if (text_[at_] == '(' && form->takes_value) {
      if (statement.has_value) fail(at_, "the statement has its argument already");
      statement.value = value();
      statement.has_value = true;
    } else if (may_be_flag && text_.compare(at_, 2, "--") == 0) {
      read_flag(*form, statement);
    } else {
      if (statement.words.size() == form->most_words) refuse_misuse(*form, at_);
      statement.words.push_back(word());
    }
  }
  if (statement.words.size() < form->least_words) refuse_misuse(*form, first.offset);
  return statement;
}

}  // namespace tally::cli
