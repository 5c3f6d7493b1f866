// UTF-8, and what Candid's printer needs to know about characters.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tally::candid {

inline constexpr char32_t kInvalidChar = 0xffff'ffff;

/// Takes the first character off `text`, which is not empty. Where it is not UTF-8, takes a byte and gives
/// kInvalidChar.
char32_t take_char(std::string_view& text);
void append_char(std::string& text, char32_t c);
[[nodiscard]] bool is_char(char32_t c);

/// Control and format characters, unusual spaces and private use: those that a reader could not see.
[[nodiscard]] bool is_invisible(char32_t c);
/// The common marks that join the character before them.
[[nodiscard]] bool is_combining(char32_t c);
/// Columns on a terminal.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace tally::candid
