// The JSON that PocketIC's clients speak.
#pragma once

#include <nlohmann/json.hpp>

#include "tally/subnet.hpp"

namespace tally::server {

using Json = nlohmann::json;

/// Answered with this status and its message. Any other Error is a 400.
class HttpError : public Error {
 public:
  HttpError(int http_status, const std::string& message) : Error(message), status(http_status) {}
  int status;
};

[[noreturn]] void refuse_feature(std::string_view feature);

/// Integers too large for 64 bits become strings of their digits, and not doubles. Throws Error.
Json parse_json(std::string_view text);
std::string to_text(const Json& json);

/// These throw Error, naming the member, if it is missing or of the wrong kind.
const Json& member(const Json& object, const char* name);
std::string text_member(const Json& object, const char* name);
__uint128_t number_member(const Json& object, const char* name, __uint128_t most = ~std::uint64_t{0});
Bytes bytes_member(const Json& object, const char* name);
Principal principal_member(const Json& object, const char* name);
const Json& list_member(const Json& object, const char* name);
/// Null if it is missing or null.
const Json* optional_member(const Json& object, const char* name);

std::string base64(ByteView bytes);
/// An object with the principal as its one member.
Json wrapped(const char* name, const Principal& principal);

Call read_call(const Json& request);
HttpAnswer read_http_answer(const Json& response);
Json to_json(const Reject& reject, bool certified);
Json to_json(const Response& response, bool certified);
Json to_json(const HttpRequest& request, const Principal& subnet);

}  // namespace tally::server
