// Base64, in which JSON bodies and HTTP headers carry bytes.
#pragma once

#include <optional>
#include <string>

#include "runtime/json/reader.hpp"
#include "tally/principal.hpp"

namespace tally::json {

std::string base64(ByteView bytes);
/// Empty unless the text is base64 with its padding.
std::optional<Bytes> from_base64(std::string_view text);

/// Both are base64, and throw Error as `member` does.
Bytes bytes_member(const Json& object, const char* name);
Principal principal_member(const Json& object, const char* name);

}  // namespace tally::json
