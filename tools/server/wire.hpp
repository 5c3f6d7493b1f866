// The JSON that PocketIC's clients speak.
#pragma once

#include "tally/subnet.hpp"
#include "tools/support/json.hpp"

namespace tally::server {

using support::Json;
using support::list_member;
using support::member;
using support::mistyped;
using support::number_member;
using support::optional_member;
using support::parse_json;
using support::text_member;
using support::to_text;

/// The major version of PocketIC that the server follows unless it is told another.
inline constexpr std::uint32_t kDefaultVersion = 13;

/// Answered with this status and its message. Any other Error is a 400.
class HttpError : public Error {
 public:
  HttpError(int http_status, const std::string& message) : Error(message), status(http_status) {}
  int status;
};

[[noreturn]] void refuse_feature(std::string_view feature);
/// Writes a line on standard error. `level` is "warning" or "error".
void log(std::string_view level, std::string_view message);
/// Throws Error with PocketIC's name for it, in the form `Name("text")`.
[[noreturn]] void fail_as(std::string_view name, std::string_view text);

/// Both are base64, and throw Error as `member` does.
Bytes bytes_member(const Json& object, const char* name);
Principal principal_member(const Json& object, const char* name);
std::string path_member(const Json& object, const char* name);
/// Whether a setting of two values has the one that is not its default. Throws Error for any other.
bool is_set_to(const Json& object, const char* name, const char* value, const char* by_default);

std::string base64(ByteView bytes);
/// An object with the principal as its one member.
Json wrapped(const char* name, const Principal& principal);

/// Without its effective principal, which is for `route`.
Call read_call(const Json& request);
Json to_json(const Reject& reject, bool certified);
Json to_json(const Response& response, bool certified);

}  // namespace tally::server
