// Escapes text for terminals and for JSON.
#include "tally/text.hpp"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <boost/locale/utf.hpp>

namespace tally {
namespace {

constexpr char32_t kNotUtf8 = 0xffff'ffff;

/// Calls `visit` with each character and its bytes. A byte that begins no character comes alone, as kNotUtf8.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  namespace utf = boost::locale::utf;
  while (!text.empty()) {
    const char* end = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
    const bool valid = code != utf::illegal && code != utf::incomplete;
    const std::size_t length = valid ? end - text.data() : 1;
    visit(valid ? code : kNotUtf8, text.substr(0, length));
    text.remove_prefix(length);
  }
}

/// The last two are no characters at all, and XML forbids them.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  std::string out;
  for_each_character(text, [&](char32_t code, std::string_view bytes) {
    if ((code != kNotUtf8 && !is_control(code)) || keep.find(bytes) != std::string_view::npos) {
      out += bytes;
      return;
    }
    for (const unsigned char byte : bytes) out += fmt::format("\\x{:02x}", byte);
  });
  return out;
}

std::string valid_utf8(std::string_view text) {
  std::string out;
  for_each_character(text, [&](char32_t code, std::string_view bytes) { out += code == kNotUtf8 ? "\ufffd" : bytes; });
  return out;
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for_each_character(text, [&](char32_t code, std::string_view bytes) {
    if (code == kNotUtf8) {
      out += "\\ufffd";
    } else if (code == '"' || code == '\\') {
      out += {'\\', bytes[0]};
    } else if (is_control(code) || code == '<') {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      out += bytes;
    }
  });
  return out += '"';
}

std::string to_hex(ByteView bytes) {
  std::string text;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

Bytes from_hex(std::string_view text) try {
  text.remove_prefix(text.starts_with("0x") ? 2 : 0);
  Bytes bytes;
  boost::algorithm::unhex(text.begin(), text.end(), std::back_inserter(bytes));
  return bytes;
} catch (const boost::algorithm::hex_decode_error&) {
  throw Error(fmt::format("'{:.60}' is not an even number of hexadecimal digits", printable(text)));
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

std::string with_separators(__uint128_t number) {
  std::string text = fmt::format("{}", number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace tally
