// Reading and writing UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace tally::vm {

inline constexpr char32_t kInvalidChar = 0xffff'ffff;

/// Whether it is a Unicode scalar value: no surrogate, and at most U+10FFFF.
[[nodiscard]] bool is_char(char32_t c);
/// Takes the first character off `text`, which is not empty. If no character begins there, or only an overlong form of
/// one, it takes one byte and gives kInvalidChar.
char32_t take_char(std::string_view& text);
void append_char(std::string& text, char32_t c);
[[nodiscard]] bool is_utf8(std::string_view text);

/// Some editors begin a file with this mark.
[[nodiscard]] constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace tally::vm
