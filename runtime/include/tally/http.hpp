// HTTPS outcalls. They never reach the network: the embedder answers them.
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
