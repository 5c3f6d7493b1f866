// How text, blobs, numbers and names are written, in printed values and in errors.
#pragma once

#include <string>
#include <string_view>

#include "tally/candid.hpp"

namespace tally::candid {

/// dfx escapes text in two ways: one where it lays a value out, another deep inside a value or in a long vector.
enum class Layout : bool { pretty, compact };

std::string quoted(std::string_view text, Layout layout = Layout::pretty);
std::string quoted_blob(ByteView bytes);
/// `-1234567` becomes `-1_234_567`.
std::string grouped(std::string_view digits);
/// In quotes unless it is an identifier.
std::string spelled_name(std::string_view name);
std::string spelled(const Label& label);

/// Cuts text that is too long for an error message.
std::string clipped(std::string text);
std::string missing_field(const Label& label);
std::string repeated_field(const Label& label);
std::string too_deep();
std::string too_many_values(std::size_t input_bytes);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
constexpr bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool continues_name(char c) { return starts_name(c) || is_digit(c); }
[[nodiscard]] bool is_keyword(std::string_view word);

}  // namespace tally::candid
