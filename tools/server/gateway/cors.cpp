#include "tools/server/gateway/cors.hpp"

#include <algorithm>

namespace tally::server {
namespace {

bool answers_preflight(const Reply& reply) {
  const auto is_of_preflight = [](const HttpHeader& header) {
    const std::string name = lower_case(header.name);
    return name.starts_with("access-control-allow-") || name == "access-control-max-age";
  };
  return reply.status / 100 == 2 && reply.body.empty() && std::ranges::any_of(reply.headers, is_of_preflight);
}

}  // namespace

void allow_reading(const Request& request, Reply& reply) {
  const auto fill_in = [&](const char* name, const char* value) {
    if (find_header(reply.headers, name) == nullptr) reply.headers.push_back({name, value});
  };
  if (request.method == "OPTIONS") {
    if (!answers_preflight(reply)) reply = {};
    fill_in("Access-Control-Allow-Methods", "HEAD, GET, POST, PUT, DELETE, PATCH");
    fill_in("Access-Control-Allow-Headers",
            "user-agent, dnt, if-none-match, if-modified-since, cache-control, content-type, range, cookie, "
            "x-requested-with, x-ic-canister-id, x-oc-jwt, x-oc-api-key");
    fill_in("Access-Control-Max-Age", "600");
  } else {
    fill_in("Access-Control-Expose-Headers",
            "accept-ranges, content-length, content-range, x-request-id, x-ic-canister-id");
  }
  fill_in("Access-Control-Allow-Origin", "*");
}

}  // namespace tally::server
