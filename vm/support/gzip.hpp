// Reading gzip data.
#pragma once

#include "tally/basics.hpp"

namespace tally::vm {

[[nodiscard]] bool is_gzip(ByteView bytes);

/// Throws Error if the data is damaged or unzips to more than `max_bytes`.
Bytes gunzip(ByteView zipped, std::size_t max_bytes);

}  // namespace tally::vm
