// Turns a module as people store it (binary, gzipped or text) into the binary format.
#pragma once

#include <string_view>

#include "tally/basics.hpp"

namespace tally::vm {

/// Tells the three forms apart by content. Throws Error.
Bytes to_binary(ByteView source);

/// Parses the text format without validating it. Throws Error with the line and column.
Bytes parse_wat(std::string_view text);

/// An empty buffer whose room is about to be filled. A fault for each page of megabytes takes longer than the filling.
Bytes with_room(std::size_t bytes);

[[nodiscard]] bool is_binary(ByteView bytes);
[[nodiscard]] bool is_gzip(ByteView bytes);

/// Throws Error if the data is damaged or unzips to more than `max_bytes`.
Bytes gunzip(ByteView zipped, std::size_t max_bytes);

}  // namespace tally::vm
