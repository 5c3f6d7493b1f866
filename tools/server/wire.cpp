#include "tools/server/wire.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include "tally/text.hpp"

namespace tally::server {
namespace {

constexpr int kDeepestJson = 64;
constexpr std::size_t kMostJsonValues = 1'000'000;

class ExactParser : public nlohmann::detail::json_sax_dom_parser<Json> {
  using Base = nlohmann::detail::json_sax_dom_parser<Json>;

 public:
  using Base::Base;

  bool number_float(double value, std::string digits) {
    return digits.find_first_not_of("0123456789") == std::string::npos ? string(digits)
                                                                       : counted() && Base::number_float(value, digits);
  }
  bool number_unsigned(std::uint64_t value) { return counted() && Base::number_unsigned(value); }
  bool number_integer(std::int64_t value) { return counted() && Base::number_integer(value); }
  bool boolean(bool value) { return counted() && Base::boolean(value); }
  bool null() { return counted() && Base::null(); }
  bool string(std::string& value) { return counted() && Base::string(value); }
  bool start_object(std::size_t size) { return deeper() && Base::start_object(size); }
  bool start_array(std::size_t size) { return deeper() && Base::start_array(size); }
  bool end_object() { return --depth_, Base::end_object(); }
  bool end_array() { return --depth_, Base::end_array(); }

 private:
  bool counted() {
    if (++values_ > kMostJsonValues)
      throw Error(fmt::format("the request has more than {} JSON values", kMostJsonValues));
    return true;
  }
  bool deeper() {
    if (++depth_ > kDeepestJson) throw Error(fmt::format("the request's JSON nests more than {} deep", kDeepestJson));
    return counted();
  }

  int depth_ = 0;
  std::size_t values_ = 0;
};

[[noreturn]] void mistyped(const char* name, const char* kind) {
  throw Error(fmt::format("'{}' must be {}", name, kind));
}

}  // namespace

void refuse_feature(std::string_view feature) {
  throw HttpError(400, fmt::format("tally-server does not offer {}", feature));
}

Json parse_json(std::string_view text) try {
  Json json;
  ExactParser parser(json);
  if (!text.empty()) Json::sax_parse(text, &parser);
  return json;
} catch (const Json::exception& error) {
  throw Error(fmt::format("the request is not JSON: {:.300}", valid_utf8(error.what())));
}

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json* optional_member(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && !found->is_null() ? &*found : nullptr;
}

const Json& member(const Json& object, const char* name) {
  const Json* found = optional_member(object, name);
  if (found == nullptr) throw Error(fmt::format("the request lacks '{}'", name));
  return *found;
}

std::string text_member(const Json& object, const char* name) {
  if (!member(object, name).is_string()) mistyped(name, "a string");
  return member(object, name);
}

const Json& list_member(const Json& object, const char* name) {
  if (!member(object, name).is_array()) mistyped(name, "a list");
  return member(object, name);
}

__uint128_t number_member(const Json& object, const char* name, __uint128_t most) {
  const Json& value = member(object, name);
  if (!value.is_number_unsigned() && !value.is_string()) mistyped(name, "a whole number");
  const __uint128_t number =
      value.is_string() ? parse_whole_number(value.get_ref<const std::string&>()) : value.get<std::uint64_t>();
  if (number > most) throw Error(fmt::format("'{}' may be at most {}", name, most));
  return number;
}

Bytes bytes_member(const Json& object, const char* name) {
  const std::string text = text_member(object, name);
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  Bytes bytes(text.size() / 4 * 3 + 3);
  const int size =
      text.size() % 4 == 0 ? EVP_DecodeBlock(bytes.data(), bytes_of(text).data(), static_cast<int>(text.size())) : -1;
  if (size < 0 || padding > 2 || static_cast<std::size_t>(size) < padding) mistyped(name, "base64");
  bytes.resize(size - padding);
  return bytes;
}

Principal principal_member(const Json& object, const char* name) {
  const Bytes bytes = bytes_member(object, name);
  if (bytes.size() > Principal::kMaxBytes) mistyped(name, "a principal");
  return Principal::from_bytes(bytes);
}

std::string base64(ByteView bytes) {
  // OpenSSL counts in ints.
  constexpr std::size_t kPiece = 3 << 20;
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[at / 3 * 4]), &bytes[at],
                    static_cast<int>(std::min(kPiece, bytes.size() - at)));
  }
  return text;
}

Json wrapped(const char* name, const Principal& principal) { return {{name, base64(principal.bytes())}}; }

Call read_call(const Json& request) {
  Call call{principal_member(request, "canister_id"), text_member(request, "method"), bytes_member(request, "payload"),
            principal_member(request, "sender")};
  if (const Json* effective = optional_member(request, "effective_principal")) {
    for (const char* kind : {"CanisterId", "SubnetId"}) {
      if (effective->contains(kind)) call.effective_id = principal_member(*effective, kind);
    }
  }
  if (const Json* info = optional_member(request, "sender_info")) {
    call.sender_info = bytes_member(*info, "info");
    call.sender_info_signer = bytes_member(*info, "signer");
  }
  return call;
}

HttpAnswer read_http_answer(const Json& response) {
  if (const Json* reject = optional_member(response, "CanisterHttpReject")) {
    const auto code = number_member(*reject, "reject_code", static_cast<int>(RejectCode::sys_unknown));
    if (code == 0) mistyped("reject_code", "at least 1");
    return HttpFailure{static_cast<RejectCode>(code), text_member(*reject, "message")};
  }
  const Json& reply = member(response, "CanisterHttpReply");
  HttpResponse answer{
      static_cast<std::uint32_t>(number_member(reply, "status", 0xffff)), {}, bytes_member(reply, "body")};
  for (const Json& header : list_member(reply, "headers"))
    answer.headers.push_back({text_member(header, "name"), text_member(header, "value")});
  return answer;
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

Json to_json(const HttpRequest& request, const Principal& subnet) {
  Json headers = Json::array();
  for (const HttpHeader& header : request.headers) headers.push_back({{"name", header.name}, {"value", header.value}});
  return {{"subnet_id", wrapped("subnet_id", subnet)},
          {"request_id", request.id},
          {"http_method", request.method},
          {"url", request.url},
          {"headers", headers},
          {"body", base64(request.body)},
          {"max_response_bytes", request.max_response_bytes ? Json(*request.max_response_bytes) : Json()},
          {"replication", "FullyReplicated"},
          {"pricing_version", "Legacy"}};
}

}  // namespace tally::server
