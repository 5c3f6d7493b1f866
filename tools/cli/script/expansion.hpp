// Puts what each `$name` stands for in its place. What is put there is data, and is not searched for further names.
#pragma once

#include "tools/cli/script/syntax.hpp"
#include "tools/cli/script/variables.hpp"

namespace tally::cli {

/// Candid text with its variables replaced, and the way back to the script's offsets. An unknown name stays as it is.
class Expansion {
 public:
  Expansion(const Word& value, const Variables& variables);

  [[nodiscard]] std::size_t script_offset(std::size_t offset) const;

  std::string text;
  /// Whether it has a counter or a kept value, which a reader of the script cannot know.
  bool has_values = false;

 private:
  /// Says where the text from `offset` to the next mark comes from. It is either a copy of the script from
  /// `script_offset` on, or the replacement for the variable at `script_offset`.
  struct Mark {
    std::size_t offset;
    std::size_t script_offset;
    bool is_replacement;
  };
  std::vector<Mark> marks_;
};

/// The variable, if the word is one and nothing more.
std::optional<Variable> variable_named(std::string_view word, const Variables& variables);

/// A word with its counters, kept values and users as plain text. A canister's `$name` stays, as an unknown one does.
std::string expand_word(const std::string& word, const Variables& variables);

}  // namespace tally::cli
