// The syntax of scripts. docs/scripts.md describes the statements.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tally/basics.hpp"

namespace tally::cli {

struct Word {
  std::string text;
  /// Where it begins in the script's text.
  std::size_t offset = 0;
};

// clang-format off
/// `bench` and `profile` are never a statement's verb, since they only stand before a call or an installation.
enum class Verb : std::uint8_t {
  create, install, reinstall, upgrade, call, update, bench, profile, start, await, expect, expect_reject, expect_anything,
  expect_no_trap, let, repeat, end, advance, caller, cycles, fund, env, stable, http, folder,
};
// clang-format on

/// What a kind of statement looks like. Errors quote its usage, and completion reads it.
struct Form {
  Verb verb;
  std::string_view name;
  std::string_view usage;
  std::size_t least_words;
  std::size_t most_words;
  bool takes_value = false;
};

std::span<const Form> statement_forms();

enum class ValueFormat : std::uint8_t { candid, text, hex };

struct Statement {
  Verb verb{};
  std::size_t offset = 0;
  std::vector<Word> words{};
  /// Words that begin with two dashes.
  std::vector<Word> flags{};
  /// With the script's comments blanked. It is `()` if the statement gives none.
  Word value{};
  bool has_value = false;
  ValueFormat format = ValueFormat::candid;
  std::optional<Word> benchmark{};
  bool is_profiled = false;
  /// The statements inside a `repeat`, without its `end`.
  std::vector<Statement> body{};
};

/// Whether any statement is, at any depth.
bool is_any_profiled(std::span<const Statement> statements);

constexpr bool installs(Verb verb) { return verb == Verb::install || verb == Verb::reinstall || verb == Verb::upgrade; }

/// Whether a reject just before it is no failure by itself.
constexpr bool forgives_reject(Verb verb) { return verb == Verb::expect_reject || verb == Verb::expect_anything; }

/// The CANISTER of a statement that ends in CANISTER METHOD.
inline const Word& callee_word(const Statement& statement) { return statement.words.at(statement.words.size() - 2); }

/// The variable that counts the rounds of a `repeat`.
inline std::string counter_name(const Statement& statement) {
  return statement.words.size() > 1 ? statement.words[1].text : "i";
}

/// Throws Error.
std::uint64_t repeat_count(std::string_view text);

/// Gives the next line with its line feed, or nothing at the end. `continues` says that a statement is unfinished.
using LineSource = std::function<std::optional<std::string>(bool continues)>;

class Script {
 public:
  /// `name` is for errors.
  Script(std::string name, std::string_view text);
  /// Asks for a line only when the statement in hand needs it.
  Script(std::string name, LineSource lines);

  /// A whole `repeat` is one statement. Throws Error with the line and column, after which it may be called again.
  std::optional<Statement> next();
  /// All the statements that are left.
  std::vector<Statement> rest();
  /// The same for a script that must do something. Throws Error if it has no statement, as when the program that
  /// writes it has failed.
  std::vector<Statement> all();

  /// "NAME:LINE:COLUMN: CAUSE"
  [[nodiscard]] std::string at(std::size_t offset, std::string_view cause) const;
  /// All that has been read.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// From 1.
  [[nodiscard]] std::size_t line_number(std::size_t offset) const;
  /// From the offset to the end of its line.
  [[nodiscard]] std::string_view line_from(std::size_t offset) const;
  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const { throw Error(at(offset, cause)); }

  /// If it is set, it hears of a faulty line inside a `repeat`, which is then left out, and the block stays open.
  std::function<void(const Error&)> on_faulty_line;

 private:
  bool has(std::size_t offset, bool continues = true);
  bool skip_blanks();
  std::optional<Statement> next_at(std::size_t depth);
  Statement statement();
  const Form* read_prefix(const Form& form, Statement& statement);
  void read_expect(const Form& form, Statement& statement);
  void read_flag(const Form& form, Statement& statement);
  [[noreturn]] void refuse_misuse(const Form& form, std::size_t offset) const;
  std::optional<Verb> kind_of_expect();
  void check_words(const Statement& statement) const;
  void read_body(Statement& repeat, std::size_t depth);
  Word word();
  Word value();
  std::size_t end_of_string(std::size_t quote);
  std::size_t end_of_comment(std::size_t start);

  std::string name_;
  /// All that has been read, since an error may point at any of it.
  std::string text_;
  /// Empty once the source has no more lines.
  LineSource lines_;
  std::size_t at_ = 0;
};

}  // namespace tally::cli
