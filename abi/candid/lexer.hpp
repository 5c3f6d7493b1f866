// Splits Candid text, of values or of types, into tokens.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tally/candid.hpp"
#include "vm/support/integers.hpp"

namespace tally::candid {

/// Text and the name that errors give it.
struct Source {
  std::string_view name;
  std::string_view text;

  [[noreturn]] void fail(std::size_t offset, std::string_view reason) const {
    throw TextError(name, text, offset, reason);
  }
};

struct Token {
  enum class Kind : u8 { end, word, symbol, string, decimal, hex, fraction };

  Kind kind = Kind::end;
  std::size_t offset = 0;
  /// A string's bytes, with its escapes resolved; a whole number's digits alone; otherwise as written, without
  /// underscores in a number.
  std::string text;

  /// Whether this is that word or symbol.
  [[nodiscard]] bool is(std::string_view spelling) const {
    return (kind == Kind::word || kind == Kind::symbol) && text.front() == spelling.front() && text == spelling;
  }
  [[nodiscard]] bool is_whole() const { return kind == Kind::decimal || kind == Kind::hex; }
};

/// Everything here throws TextError.
class Lexer {
 public:
  explicit Lexer(Source source);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Token& peek() const { return current_; }
  const Token& peek_second();
  Token next();
  /// Takes the word or symbol if it comes next.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  void expect_end() const;
  /// Says what should have come in place of the next token.
  [[noreturn]] void unexpected(std::string_view wanted) const;

  /// A string that must be UTF-8.
  std::string text();
  /// A word or a string.
  std::string name();
  /// A name or a number.
  Label label();
  /// Whether a label and then this symbol come next.
  bool at_label_before(std::string_view symbol);
  /// The label of a record's field that was written without one.
  [[nodiscard]] Label label_after(const Label* previous) const;

  /// Reads `open`, items with `separator` between them and perhaps after the last, and `close`.
  template <typename ReadItem>
  void list(std::string_view open, std::string_view separator, std::string_view close, ReadItem read_item) {
    expect(open);
    while (!accept(close)) {
      read_item();
      end_item(separator, close);
    }
  }

 private:
  void end_item(std::string_view separator, std::string_view close);
  void skip();
  void scan(Token& token);
  template <typename Test>
  std::string_view take_while(Test test);
  void skip_space();
  void skip_block_comment();
  void scan_number(Token& token);
  void scan_digits(std::string& digits, bool hex);
  void scan_string(Token& token);
  void scan_escape(std::string& bytes);
  [[nodiscard]] char at(std::size_t ahead = 0) const;

  Source source_;
  std::size_t offset_ = 0;
  Token current_;
  std::optional<Token> second_;
};

}  // namespace tally::candid
