// How text, blobs, numbers and names are written, in printed values and in errors.
#include "abi/candid/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "abi/candid/kinds.hpp"
#include "abi/candid/limits.hpp"
#include "abi/candid/unicode.hpp"
#include "vm/support/utf8.hpp"

namespace tally::candid {

bool is_keyword(std::string_view word) {
  return kind_named(word) || word == "import" || word == "type" || word == "oneway" || word == "query" ||
         word == "composite_query";
}

std::string quoted(std::string_view text, Layout layout) {
  std::string out = "\"";
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '\''; };
  for (;;) {
    const std::size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const bool first = out.size() == 1;
    const char32_t c = vm::take_char(text);
    if (c == '\t') {
      out += "\\t";
    } else if (c == '\n') {
      out += "\\n";
    } else if (c == '\r') {
      out += "\\r";
    } else if (c == '"' || c == '\\' || (c == '\'' && layout == Layout::pretty)) {
      out += {'\\', static_cast<char>(c)};
    } else if (c == 0 && (text.empty() || !is_hex_digit(text.front()))) {
      out += "\\0";  // Before a hex digit this would read back as another byte.
    } else if (c == vm::kInvalidChar) {
      out += "\\u{fffd}";
    } else if (is_invisible(c) || ((first || layout == Layout::compact) && is_combining(c))) {
      out += fmt::format("\\u{{{:x}}}", static_cast<u32>(c));
    } else {
      vm::append_char(out, c);
    }
  }
  out += '"';
  return out;
}

std::string quoted_blob(ByteView bytes) {
  constexpr std::string_view kHex = "0123456789abcdef";
  const auto printable = [](u8 byte) { return byte >= 0x20 && byte < 0x7f; };
  const bool looks_like_text = std::all_of(bytes.begin(), bytes.end(), [&](u8 byte) {
    return printable(byte) || byte == '\t' || byte == '\n' || byte == '\r';
  });

  std::string out(3 * bytes.size() + 2, '"');
  auto next = out.begin() + 1;
  for (const u8 byte : bytes) {
    if (looks_like_text && printable(byte) && byte != '"' && byte != '\'' && byte != '`' && byte != '\\') {
      *next = static_cast<char>(byte);
      ++next;
    } else {
      next[0] = '\\';
      next[1] = kHex[byte >> 4];
      next[2] = kHex[byte & 15];
      next += 3;
    }
  }
  out.erase(next + 1, out.end());
  return out;
}

std::string grouped(std::string_view digits) {
  std::string out;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (i > 0 && digits[i - 1] != '-' && (digits.size() - i) % 3 == 0) out += '_';
    out += digits[i];
  }
  return out;
}

std::string spelled_name(std::string_view name) {
  const bool plain =
      !name.empty() && starts_name(name.front()) && std::all_of(name.begin(), name.end(), continues_name);
  return plain && !is_keyword(name) ? std::string(name) : quoted(name);
}

std::string spelled(const Label& label) {
  return label.name() != nullptr ? spelled_name(*label.name()) : grouped(std::to_string(label.id()));
}

std::string clipped(std::string text) {
  constexpr std::size_t kLongest = 200;
  if (text.size() <= kLongest) return text;
  // The cut must not fall inside a character.
  std::size_t length = kLongest;
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;
  return text.substr(0, length) + "...";
}

std::string missing_field(const Label& label) {
  return fmt::format("the field {} is missing", clipped(spelled(label)));
}

std::string repeated_field(const Label& label) {
  return fmt::format("the field {} appears twice, or has the same hash as another", clipped(spelled(label)));
}

std::string too_deep() { return fmt::format("Candid may nest at most {} levels deep", limits::kNesting); }

std::string too_many_values(std::size_t input_bytes) {
  return fmt::format("{} bytes of Candid may stand for at most {} values", input_bytes,
                     limits::values_for(input_bytes));
}

}  // namespace tally::candid
