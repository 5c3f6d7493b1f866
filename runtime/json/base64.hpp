// Base64, in which JSON bodies and HTTP headers carry bytes.
#pragma once

#include <optional>
#include <string>

#include "tally/basics.hpp"

namespace tally::json {

std::string base64(ByteView bytes);
/// Empty unless the text is base64 with its padding.
std::optional<Bytes> from_base64(std::string_view text);

}  // namespace tally::json
