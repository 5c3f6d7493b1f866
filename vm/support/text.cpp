// Escapes text for terminals and for JSON.
#include "vm/support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "vm/support/utf8.hpp"

namespace tally {
namespace {

using vm::kInvalidChar;

/// Calls `visit` with each character and its bytes. A byte that begins no character comes alone, as kInvalidChar.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t code = vm::take_char(text);
    visit(code, before.substr(0, before.size() - text.size()));
  }
}

/// Unicode's own line breaks, and its marks that change the direction in which the text after them is shown.
bool moves_other_text(char32_t code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// U+FFFE and U+FFFF are no characters at all, and XML forbids them.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || moves_other_text(code) || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  std::string out;
  for_each_character(text, [&](char32_t code, std::string_view bytes) {
    if ((code != kInvalidChar && !is_control(code)) || keep.find(bytes) != std::string_view::npos) {
      out += bytes;
      return;
    }
    for (const unsigned char byte : bytes) out += fmt::format("\\x{:02x}", byte);
  });
  return out;
}

std::string valid_utf8(std::string_view text) {
  if (vm::is_utf8(text)) return std::string(text);
  std::string out;
  for_each_character(text,
                     [&](char32_t code, std::string_view bytes) { out += code == kInvalidChar ? "\ufffd" : bytes; });
  return out;
}

std::string json_string(std::string_view text) {
  // Base64 and hexadecimal texts can come to megabytes, and need no escape at all.
  const auto needs_no_escape = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<'; };
  const std::size_t plain_bytes = std::ranges::find_if_not(text, needs_no_escape) - text.begin();
  std::string out = "\"";
  out.reserve(text.size() + 2);
  out += text.substr(0, plain_bytes);
  for_each_character(text.substr(plain_bytes), [&](char32_t code, std::string_view bytes) {
    if (code == kInvalidChar) {
      out += "\\ufffd";
    } else if (code == '"' || code == '\\') {
      out += {'\\', bytes[0]};
    } else if (is_control(code) || code == '<') {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      out += bytes;
    }
  });
  out += '"';
  return out;
}

std::string to_hex(ByteView bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const std::uint8_t byte : bytes) {
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

Bytes from_hex(std::string_view text) {
  text.remove_prefix(text.starts_with("0x") ? 2 : 0);
  Bytes bytes(text.size() / 2);
  bool is_valid = text.size() % 2 == 0;
  for (std::size_t i = 0; i < bytes.size() && is_valid; ++i) {
    const char* pair = text.data() + 2 * i;
    is_valid = std::from_chars(pair, pair + 2, bytes[i], 16).ptr == pair + 2;
  }
  if (!is_valid) throw Error(fmt::format("'{:.60}' is not an even number of hexadecimal digits", printable(text)));
  return bytes;
}

__uint128_t parse_whole_number(std::string_view text) {
  if (text.empty() || text[0] == '_' || text.find_first_not_of("0123456789_") != std::string_view::npos) {
    throw Error(fmt::format("'{:.60}' is not a whole number", printable(text)));
  }
  __uint128_t number = 0;
  for (const char digit : text) {
    if (digit != '_' &&
        (__builtin_mul_overflow(number, 10, &number) || __builtin_add_overflow(number, digit - '0', &number))) {
      throw Error(fmt::format("{:.60} does not fit in 128 bits", text));
    }
  }
  return number;
}

std::optional<std::string> share_of_limit(std::uint64_t instructions, std::uint64_t limit) {
  const auto percent = static_cast<std::uint64_t>(limit != 0 ? __uint128_t{100} * instructions / limit : 0);
  return percent != 0 ? std::optional(std::to_string(percent) + "% of its limit") : std::nullopt;
}

std::string with_separators(__uint128_t number) {
  std::string text = fmt::format("{}", number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace tally
