// The JSON that PocketIC's clients speak.
#pragma once

#include "runtime/json/base64.hpp"
#include "runtime/json/reader.hpp"
#include "tally/subnet.hpp"
#include "tools/server/base/log.hpp"
#include "tools/server/http/message.hpp"

namespace tally::server {

using json::base64;
using json::bytes_member;
using json::Json;
using json::list_member;
using json::member;
using json::mistyped;
using json::number_member;
using json::optional_member;
using json::parse_json;
using json::principal_member;
using json::text_member;
using json::to_text;

Reply json_reply(std::string json, int status = 200);
Reply json_error(const HttpError& error);

[[noreturn]] void refuse_feature(std::string_view feature);
/// Logs, once for each name, that a setting of a request changes nothing here.
void warn_of_no_effect(const std::string& setting);
/// Does that for each member of the object that is set, and is not among those that the server acts on.
void warn_of_other_settings(const Json& object, std::initializer_list<std::string_view> heeded,
                            std::string_view prefix = "");

/// In quotes and on one line, as a text stands in PocketIC's messages, which Rust's `Debug` writes.
std::string rust_quoted(std::string_view text);
/// Throws Error with PocketIC's name for it, in the form `Name("text")`.
[[noreturn]] void fail_as(std::string_view name, std::string_view text);

std::string path_member(const Json& object, const char* name);
/// Whether a setting of two values has the one that is not its default. Throws Error for any other.
bool is_set_to(const Json& object, const char* name, const char* value, const char* by_default);
/// Whether a setting that is a boolean, or left out, is true. Throws Error for any other value.
bool is_true(const Json& object, const char* name);

/// An object with the principal as its one member.
Json wrapped(const char* name, const Principal& principal);

/// It leaves out the effective principal, which `route` reads.
Call read_call(const Json& request);
Json to_json(const Reject& reject, bool certified);
Json to_json(const Response& response, bool certified);

}  // namespace tally::server
