// Showing text that a canister or a user wrote, so that it stays text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tally/basics.hpp"

namespace tally {

/// Writes control characters and bytes that are not UTF-8 as `\xNN`, but for the ASCII characters in `keep`. Unicode's
/// line breaks and changes of direction count as control characters.
std::string printable(std::string_view text, std::string_view keep = "");

/// The same text, with U+FFFD in place of each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

/// A JSON string with its quotes, safe inside an HTML script element too. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

std::string to_hex(ByteView bytes);
/// Reads pairs of hexadecimal digits, with or without a leading "0x". Throws Error.
Bytes from_hex(std::string_view text);

/// Reads decimal digits, which underscores may group. Throws Error.
__uint128_t parse_whole_number(std::string_view text);

/// The number with commas between its thousands, such as "1,234,567".
std::string with_separators(__uint128_t number);
/// Such as "12% of its limit". Nothing below one percent, which is not worth knowing.
std::optional<std::string> share_of_limit(std::uint64_t instructions, std::uint64_t limit);

/// The name that `word` is most likely a misspelling or the beginning of, if any is near enough.
std::optional<std::string_view> nearest_name(std::string_view word, std::span<const std::string_view> names);

}  // namespace tally
