// The syntax of scripts. docs/scripts.md describes the statements.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tally/basics.hpp"

namespace tally::cli {

struct Word {
  std::string text;
  /// In the script's text.
  std::size_t offset = 0;
};

// clang-format off
enum class Verb : std::uint8_t {
  create, install, reinstall, upgrade, call, update, bench, expect, expect_reject, advance, caller, cycles, env, stable, http,
};
// clang-format on

struct Statement {
  Verb verb{};
  std::size_t offset = 0;
  std::vector<Word> words{};
  /// Words that begin with two dashes.
  std::vector<Word> flags{};
  /// Candid text, with the script's comments blanked.
  Word value{};
};

class Script {
 public:
  /// Throws Error with the line and column. `name` is for such errors.
  Script(std::string name, std::string_view text);

  /// "NAME:LINE:COLUMN: CAUSE"
  [[nodiscard]] std::string at(std::size_t offset, std::string_view cause) const;
  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const { throw Error(at(offset, cause)); }

  std::vector<Statement> statements;

 private:
  Statement statement();
  bool skip_blanks();
  Word word();
  Word value();
  std::size_t end_of_string(std::size_t quote) const;

  std::string name_;
  std::string text_;
  std::size_t at_ = 0;
};

}  // namespace tally::cli
