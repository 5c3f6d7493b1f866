// Splits Candid text into tokens, and gives errors their line and column.
#include "abi/candid/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "abi/candid/spelling.hpp"
#include "vm/support/utf8.hpp"

namespace tally::candid {
namespace {

/// Columns count characters, not bytes. A line ends with LF, CRLF or CR.
std::string place_of(std::string_view name, std::string_view text, std::size_t offset) {
  std::string_view before = text.substr(0, offset);
  before = vm::without_byte_order_mark(before);
  std::size_t line = 1;
  std::size_t column = 1;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == '\r' || before[i] == '\n') {
      if (!before.substr(i).starts_with("\r\n")) ++line;
      column = 1;
    } else if ((before[i] & 0xc0) != 0x80) {
      ++column;
    }
  }
  return fmt::format("{}{}{}:{}: ", name, name.empty() ? "" : ":", line, column);
}

std::optional<u32> small_number(std::string_view digits, int base) {
  u32 value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ec != std::errc{}) return std::nullopt;
  return value;
}

/// Each hex digit's value, and -1 for any other character. A blob's digits are too random for branches to be guessed.
constexpr auto kHexValues = [] {
  std::array<int, 256> values{};
  for (int c = 0; c < std::ssize(values); ++c) {
    const int value = is_digit(static_cast<char>(c)) ? c - '0' : (c | 0x20) - 'a' + 10;
    values[c] = is_hex_digit(static_cast<char>(c)) ? value : -1;
  }
  return values;
}();

}  // namespace

TextError::TextError(std::string_view name, std::string_view text, std::size_t offset, std::string_view reason)
    : Error(place_of(name, text, offset).append(reason)),
      offset_(offset),
      reason_start_(place_of(name, text, offset).size()) {}

Lexer::Lexer(Source source) : source_(source) {
  if (source.text.starts_with("\xff\xfe") || source.text.starts_with("\xfe\xff")) {
    source.fail(0, "the text is UTF-16; save it as UTF-8");
  }
  offset_ = source.text.size() - vm::without_byte_order_mark(source.text).size();
  scan(current_);
}

const Token& Lexer::peek_second() {
  if (!second_) scan(second_.emplace());
  return *second_;
}

void Lexer::skip() {
  if (!second_) return scan(current_);
  current_ = std::move(*second_);
  second_.reset();
}

Token Lexer::next() {
  Token token = std::move(current_);
  skip();
  return token;
}

bool Lexer::accept(std::string_view spelling) {
  if (!current_.is(spelling)) return false;
  skip();
  return true;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) unexpected(fmt::format("`{}`", spelling));
}

void Lexer::expect_end() const {
  if (current_.kind != Token::Kind::end) unexpected("nothing more");
}

void Lexer::end_item(std::string_view separator, std::string_view close) {
  if (!accept(separator) && !current_.is(close)) unexpected(fmt::format("`{}` or `{}`", separator, close));
}

void Lexer::unexpected(std::string_view wanted) const {
  const std::string found = current_.kind == Token::Kind::end      ? "the end of the text"
                            : current_.kind == Token::Kind::string ? clipped(candid::quoted(current_.text))
                                                                   : fmt::format("`{}`", clipped(current_.text));
  source_.fail(current_.offset, fmt::format("expected {}, found {}", wanted, found));
}

std::string Lexer::text() {
  if (current_.kind != Token::Kind::string) unexpected("text in double quotes");
  if (!vm::is_utf8(current_.text)) source_.fail(current_.offset, "text must be UTF-8");
  return next().text;
}

std::string Lexer::name() {
  if (current_.kind == Token::Kind::word) return next().text;
  if (current_.kind != Token::Kind::string) unexpected("a name");
  return text();
}

Label Lexer::label() {
  if (!current_.is_whole()) return std::string_view(name());
  const std::optional<u32> id = small_number(current_.text, current_.kind == Token::Kind::hex ? 16 : 10);
  if (!id) source_.fail(current_.offset, "a field's id must fit in 32 bits");
  next();
  return Label(*id);
}

bool Lexer::at_label_before(std::string_view symbol) {
  const bool label = current_.is_whole() || current_.kind == Token::Kind::word || current_.kind == Token::Kind::string;
  return label && peek_second().is(symbol);
}

Label Lexer::label_after(const Label* previous) const {
  if (previous == nullptr) return Label(u32{0});
  if (previous->id() == std::numeric_limits<u32>::max())
    source_.fail(current_.offset, "a field's id must fit in 32 bits");
  return Label(previous->id() + 1);
}

char Lexer::at(std::size_t ahead) const {
  return offset_ + ahead < source_.text.size() ? source_.text[offset_ + ahead] : '\0';
}

template <typename Test>
std::string_view Lexer::take_while(Test test) {
  const std::string_view rest = source_.text.substr(offset_);
  const std::string_view taken(rest.begin(), std::ranges::find_if_not(rest, test));
  offset_ += taken.size();
  return taken;
}

void Lexer::scan(Token& token) {
  skip_space();
  token.kind = Token::Kind::end;
  token.offset = offset_;
  token.text.clear();
  if (offset_ == source_.text.size()) return;

  const char c = at();
  if (starts_name(c)) {
    token.kind = Token::Kind::word;
    token.text += take_while([](char each) { return continues_name(each); });
  } else if (is_digit(c) || (c == '.' && is_digit(at(1)))) {
    scan_number(token);
  } else if (c == '"') {
    scan_string(token);
  } else if (std::ranges::count(std::string_view("(){};,.:=+-"), c) != 0) {
    token.kind = Token::Kind::symbol;
    token.text += c;
    if (c == '-' && at(1) == '>') token.text += '>';
    offset_ += token.text.size();
  } else {
    std::string_view rest = source_.text.substr(offset_);
    vm::take_char(rest);
    const std::string_view character = source_.text.substr(offset_, source_.text.size() - offset_ - rest.size());
    source_.fail(offset_, fmt::format("the character {} means nothing in Candid", quoted(character, Layout::compact)));
  }
}

void Lexer::skip_space() {
  for (;;) {
    if (at() == ' ' || at() == '\t' || at() == '\r' || at() == '\n') {
      ++offset_;
    } else if (at() == '/' && at(1) == '/') {
      offset_ = std::min(source_.text.find_first_of("\r\n", offset_), source_.text.size());
    } else if (at() == '/' && at(1) == '*') {
      skip_block_comment();
    } else {
      return;
    }
  }
}

void Lexer::skip_block_comment() {
  const std::size_t start = offset_;
  std::size_t open = 0;
  do {
    if (offset_ >= source_.text.size()) source_.fail(start, "this comment is never closed");
    const bool opens = at() == '/' && at(1) == '*';
    const bool closes = at() == '*' && at(1) == '/';
    if (opens) ++open;
    if (closes) --open;
    offset_ += opens || closes ? 2 : 1;
  } while (open > 0);
}

void Lexer::scan_digits(std::string& digits, bool hex) {
  for (; at() == '_' || (hex ? is_hex_digit(at()) : is_digit(at())); ++offset_) {
    if (at() != '_') digits += at();
  }
}

void Lexer::scan_number(Token& token) {
  const bool hex = at() == '0' && (at(1) == 'x' || at(1) == 'X') && is_hex_digit(at(2));
  if (hex) offset_ += 2;
  token.kind = hex ? Token::Kind::hex : Token::Kind::decimal;
  scan_digits(token.text, hex);

  if (at() == '.') {
    token.kind = Token::Kind::fraction;
    token.text += '.';
    ++offset_;
    scan_digits(token.text, hex);
  }
  const std::size_t exponent_mark = at(1) == '+' || at(1) == '-' ? 2 : 1;
  const bool is_exponent_letter = hex ? at() == 'p' || at() == 'P' : at() == 'e' || at() == 'E';
  if (is_exponent_letter && is_digit(at(exponent_mark))) {
    token.kind = Token::Kind::fraction;
    token.text += source_.text.substr(offset_, exponent_mark);
    offset_ += exponent_mark;
    scan_digits(token.text, false);
  }
  if (hex && token.kind == Token::Kind::fraction) token.text.insert(0, "0x");
  if (continues_name(at())) source_.fail(offset_, "a letter may not follow a number");
}

void Lexer::scan_string(Token& token) {
  token.kind = Token::Kind::string;
  for (++offset_; at() != '"';) {
    if (offset_ >= source_.text.size()) source_.fail(token.offset, "this text has no closing quote");
    if (at() == '\\') {
      scan_escape(token.text);
    } else if (at() == '\r') {
      // A line break in text means the same however the file was saved.
      if (at(1) != '\n') token.text += '\r';
      ++offset_;
    } else {
      token.text += take_while([](char c) { return c != '"' && c != '\\' && c != '\r'; });
    }
  }
  ++offset_;
}

void Lexer::scan_escape(std::string& bytes) {
  constexpr std::string_view kEscapes = "nrt\\\"'0";
  constexpr std::string_view kMeanings{"\n\r\t\\\"'\0", kEscapes.size()};
  const std::size_t start = offset_;
  ++offset_;

  if (const int byte = kHexValues[static_cast<u8>(at())] * 16 | kHexValues[static_cast<u8>(at(1))]; byte >= 0) {
    bytes += static_cast<char>(byte);
    offset_ += 2;
  } else if (at() == 'u' && at(1) == '{') {
    offset_ += 2;
    std::string digits;
    scan_digits(digits, true);
    const char32_t c = small_number(digits, 16).value_or(vm::kInvalidChar);
    if (at() != '}' || !vm::is_char(c)) source_.fail(start, "\\u{...} must hold a Unicode character's number in hex");
    ++offset_;
    vm::append_char(bytes, c);
  } else if (const std::size_t index = kEscapes.find(at()); index != std::string_view::npos) {
    bytes += kMeanings[index];
    ++offset_;
  } else {
    source_.fail(start, R"(unknown escape; Candid has \n \r \t \\ \" \' \u{2603} and two hex digits)");
  }
}

}  // namespace tally::candid
