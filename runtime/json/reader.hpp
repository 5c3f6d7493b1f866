// JSON from other programs, read within limits and with errors that name the member.
#pragma once

#include <nlohmann/json.hpp>

#include "tally/basics.hpp"

namespace tally::json {

using Json = nlohmann::json;

/// Integers too large for 64 bits become strings of their digits, and not doubles. An empty text gives null.
/// Throws Error.
Json parse_json(std::string_view text);
std::string to_text(const Json& json);

/// These throw Error, naming the member, if it is missing or of the wrong kind.
const Json& member(const Json& object, const char* name);
std::string text_member(const Json& object, const char* name);
__uint128_t number_member(const Json& object, const char* name, __uint128_t most = ~std::uint64_t{0});
const Json& list_member(const Json& object, const char* name);
/// Null if it is missing or null.
const Json* optional_member(const Json& object, const char* name);

/// Throws Error, saying that the member must be of that kind.
[[noreturn]] void mistyped(std::string_view name, std::string_view kind);

}  // namespace tally::json
