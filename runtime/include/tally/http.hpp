// HTTPS outcalls. The library opens no connection: the embedder answers them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tally/basics.hpp"
#include "tally/principal.hpp"
#include "tally/reject.hpp"

namespace tally {

struct HttpHeader {
  std::string name;
  std::string value;
};

struct HttpRequest {
  std::uint64_t id = 0;
  Principal canister;
  /// In capitals, such as "GET".
  std::string method;
  std::string url;
  std::vector<HttpHeader> headers;
  Bytes body;
  std::optional<std::uint64_t> max_response_bytes;

  /// Whether all of the subnet's nodes make the request and must agree, or one does, or some do and all their answers
  /// go to the caller.
  enum class Replication : std::uint8_t { full, none, flexible };
  Replication replication = Replication::full;
  Principal subnet = {};
  /// Those of the subnet; for a flexible outcall, those that make the request.
  std::uint32_t nodes = 13;
  /// The answers that a flexible outcall asks for.
  std::uint32_t min_responses = 0;
  std::uint32_t max_responses = 0;
  bool is_pay_as_you_go = false;
};

struct HttpResponse {
  std::uint32_t status = 200;
  std::vector<HttpHeader> headers;
  Bytes body;
};

struct HttpFailure {
  RejectCode code = RejectCode::sys_transient;
  std::string message;
};

using HttpAnswer = std::variant<HttpResponse, HttpFailure>;

}  // namespace tally
