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

/// An outcall that a canister has made.
struct HttpRequest {
  /// What Subnet::answer_http_request takes.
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
  /// The subnet that the canister lives on.
  Principal subnet = {};
  /// How many nodes that subnet has; for a flexible outcall, how many of them make the request.
  std::uint32_t nodes = 13;
  /// The fewest and the most answers that a flexible outcall asks for.
  std::uint32_t min_responses = 0;
  std::uint32_t max_responses = 0;
  /// Whether the canister pays for the response that comes, rather than in advance for the largest that may.
  bool is_pay_as_you_go = false;
};

struct HttpResponse {
  std::uint32_t status = 200;
  std::vector<HttpHeader> headers;
  Bytes body;
};

/// An outcall that got no response, as when the connection failed. The canister sees it as a reject.
struct HttpFailure {
  RejectCode code = RejectCode::sys_transient;
  std::string message;
};

using HttpAnswer = std::variant<HttpResponse, HttpFailure>;

}  // namespace tally
