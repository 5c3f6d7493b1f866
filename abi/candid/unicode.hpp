// What Candid's printer needs to know about characters.
#pragma once

#include <cstddef>
#include <string_view>

namespace tally::candid {

/// Control and format characters, unusual spaces and private use: those that a reader could not see.
[[nodiscard]] bool is_invisible(char32_t c);
/// The common marks that join the character before them.
[[nodiscard]] bool is_combining(char32_t c);
/// Columns on a terminal.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace tally::candid
