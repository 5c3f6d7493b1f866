// Showing text that a canister or a user wrote, so that it stays text.
#pragma once

#include <string>
#include <string_view>

namespace tally {

/// Writes control characters and bytes that are not UTF-8 as `\xNN`, but for the ASCII characters in `keep`.
std::string printable(std::string_view text, std::string_view keep = "");

/// In quotes, and safe inside an HTML script element too. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// Such as "1,234,567".
std::string with_separators(__uint128_t number);

}  // namespace tally
