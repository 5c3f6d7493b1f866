// WebAssembly's text format, which wabt parses.
#pragma once

#include <string_view>

#include "tally/basics.hpp"

namespace tally::vm {

/// Whether it starts as the text format does: with a parenthesis or a comment.
[[nodiscard]] bool looks_like_wat(std::string_view text);

/// Gives the binary format, without validating the module. Throws Error with the line and column.
Bytes parse_wat(std::string_view text);

}  // namespace tally::vm
