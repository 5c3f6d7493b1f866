#include "tools/server/pocket_ic/wire.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "vm/support/text.hpp"

namespace tally::server {

Reply json_reply(std::string json, int status) {
  return {status, std::move(json), {{"Content-Type", "application/json; charset=utf-8"}}};
}

Reply json_error(const HttpError& error) { return json_reply(to_text({{"message", error.what()}}), error.status); }

void refuse_feature(std::string_view feature) {
  throw HttpError(400, fmt::format("tally-server does not offer {}", feature));
}

void warn_of_no_effect(const std::string& setting) {
  constexpr std::size_t kMostWarnings = 100;
  static std::mutex mutex;
  static std::set<std::string> warned;
  const std::lock_guard lock(mutex);
  if (warned.size() < kMostWarnings && warned.insert(setting).second)
    log("warning", fmt::format("the setting {} has no effect in tally-server", setting));
}

void warn_of_other_settings(const Json& object, std::initializer_list<std::string_view> heeded,
                            std::string_view prefix) {
  if (!object.is_object()) return;
  for (const auto& [name, value] : object.items()) {
    const bool is_set = !value.empty() && value != false;
    if (is_set && std::ranges::count(heeded, name) == 0) warn_of_no_effect(fmt::format("{}{:.100}", prefix, name));
  }
}

std::string rust_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : valid_utf8(text)) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return printable(quoted + '"');
}

void fail_as(std::string_view name, std::string_view text) {
  throw Error(fmt::format("{}({})", name, rust_quoted(text)));
}

std::string path_member(const Json& object, const char* name) {
  std::string path = text_member(object, name);
  // The system would cut it short at a zero byte, and so name another folder.
  if (path.empty() || path.find('\0') != std::string::npos) mistyped(name, "a path");
  return path;
}

bool is_set_to(const Json& object, const char* name, const char* value, const char* by_default) {
  const Json* found = optional_member(object, name);
  if (found == nullptr || *found == by_default) return false;
  if (*found != value) mistyped(name, fmt::format("{} or {}", by_default, value));
  return true;
}

bool is_true(const Json& object, const char* name) {
  const Json* found = optional_member(object, name);
  if (found != nullptr && !found->is_boolean()) mistyped(name, "true or false");
  return found != nullptr && *found == true;
}

Json wrapped(const char* name, const Principal& principal) { return {{name, base64(principal.bytes())}}; }

Call read_call(const Json& request) {
  Call call{principal_member(request, "canister_id"), text_member(request, "method"), bytes_member(request, "payload"),
            principal_member(request, "sender")};
  if (const Json* info = optional_member(request, "sender_info")) {
    call.sender_info = bytes_member(*info, "info");
    call.sender_info_signer = bytes_member(*info, "signer");
  }
  return call;
}

Json to_json(const Reject& reject, bool certified) {
  return {{"Err",
           {{"reject_code", name_of(reject.code())},
            {"reject_message", reject.message},
            {"error_code", name_of(reject.error)},
            {"certified", certified}}}};
}

Json to_json(const Response& response, bool certified) {
  return response.reject ? to_json(*response.reject, certified) : Json{{"Ok", base64(response.reply)}};
}

}  // namespace tally::server
