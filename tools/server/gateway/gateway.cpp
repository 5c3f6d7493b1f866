#include "tools/server/gateway/gateway.hpp"

#include <fmt/core.h>

#include "tools/server/agent/endpoints.hpp"
#include "tools/server/gateway/canister_site.hpp"
#include "tools/server/gateway/page.hpp"
#include "tools/server/http/peer.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

/// A canister may have paths of its own under /api/, such as /api/users.
bool is_for_agents(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() < 4 || parts[1] != "api" || (parts[2] != "v2" && parts[2] != "v3" && parts[2] != "v4")) return false;
  return parts[3] == "status" || parts[3] == "canister" || parts[3] == "subnet";
}

std::optional<Principal> canister_in_query(const Request& request) {
  constexpr std::string_view kParameter = "canisterId=";
  for (const std::string_view parameter : split(request.query(), '&')) {
    if (parameter.starts_with(kParameter)) return Principal::from_text(parameter.substr(kParameter.size()));
  }
  return std::nullopt;
}

/// The request's `Host` with its port, as a name that canisters' hosts can end in.
std::string domain_and_port(const Request& request) {
  const std::string host = request.host();
  const std::string port = request.header("Host")->substr(host.size());
  if (port.find_first_not_of(":0123456789") != std::string::npos) throw Error("the Host header has no valid port");
  return (is_ip_address(host) ? "localhost" : host) + port;
}

}  // namespace

Gateway::Gateway(std::shared_ptr<Instance> instance, HostNames names)
    : instance_(std::move(instance)), names_(std::move(names)) {
  instance_->perform([this] { instance_->keep_recent_executions(); });
}

std::size_t Gateway::admit(const Request& head) const {
  if (!head.target.starts_with('/') || printable(head.target) != head.target)
    throw Error("the request's target is not a path");
  return kAgentRequestBytes;
}

Reply Gateway::serve(Request request) {
  const std::optional<Destination> destination = names_.resolve(request.host());
  if (!destination) {
    throw HttpError(403, fmt::format("This gateway does not serve the host '{:.100}'. A canister's is ID.localhost.",
                                     valid_utf8(request.host())));
  }
  if (is_for_agents(request.path())) return serve_api(request);
  if (destination->canister)
    return serve_from_canister(*instance_, *destination, std::move(request), stop_.get_token());
  return serve_own_host(std::move(request));
}

/// Pages on this machine may use it from any port, as those of a development server do. Pages from elsewhere may not.
Reply Gateway::serve_api(const Request& request) {
  const std::string* origin = request.header("Origin");
  if (origin != nullptr && !is_local_origin(*origin, request))
    throw HttpError(403, "This gateway takes calls only from pages on its own hosts, or on loopback.");
  Reply reply{204,
              "",
              {{"Access-Control-Allow-Methods", "GET, POST"},
               {"Access-Control-Allow-Headers", "*"},
               {"Access-Control-Max-Age", "600"}}};
  if (request.method != "OPTIONS")
    reply = serve_agent(*instance_, request.method, request.path().substr(1), bytes_of(request.body));
  if (origin != nullptr) reply.headers.push_back({"Access-Control-Allow-Origin", "*"});
  return reply;
}

bool Gateway::is_local_origin(std::string_view origin, const Request& request) const {
  constexpr std::string_view kAfterScheme = "://";
  const std::size_t scheme = origin.find(kAfterScheme);
  if (scheme == std::string_view::npos) return false;
  const std::string host = host_of(origin.substr(scheme + kAfterScheme.size()));
  if (is_loopback(host) || host.ends_with(".localhost") || host == request.host()) return true;
  return !is_ip_address(host) && names_.resolve(host).has_value();
}

/// With `?canisterId=`, a browser is sent on to the canister's own host. Any other client gets the response here, in a
/// sandbox, so that it has no origin even if a browser does come to show it.
Reply Gateway::serve_own_host(Request request) {
  const std::optional<Principal> canister = canister_in_query(request);
  if (!canister) return serve_page(request);
  const std::string* mode = request.header("Sec-Fetch-Mode");
  if (mode != nullptr && *mode == "navigate")
    return {
        307, "", {{"Location", fmt::format("//{}.{}{}", canister->text(), domain_and_port(request), request.target)}}};
  Reply reply = serve_from_canister(*instance_, {canister}, std::move(request), stop_.get_token());
  // A sandbox does not keep these from acting on the gateway's own host.
  std::erase_if(reply.headers, [](const HttpHeader& header) {
    return equals_ignoring_case(header.name, "Set-Cookie") || equals_ignoring_case(header.name, "Clear-Site-Data");
  });
  reply.headers.push_back({"Content-Security-Policy", "sandbox"});
  return reply;
}

Reply Gateway::serve_page(const Request& request) {
  SuiteProfile* profile = instance_->profile();
  const bool is_profile = request.path() == kProfilePath && profile != nullptr;
  if (request.path() != "/" && !is_profile)
    throw HttpError(404, "There is no such page. A canister's site is at the host ID.localhost.");
  if (request.method != "GET" && request.method != "HEAD") throw HttpError(405, "This page takes GET.");
  // The profile's page brings its own policy for its scripts.
  const char* policy =
      is_profile ? "frame-ancestors 'none'" : "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
  return {200,
          is_profile ? profile->page(is_from_this_machine(request) && is_from_own_user(request))
                     : network_page(*instance_, names_, domain_and_port(request)),
          {{"Content-Type", "text/html; charset=utf-8"},
           {"Content-Security-Policy", policy},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"X-Content-Type-Options", "nosniff"},
           {"Cache-Control", "no-store"}}};
}

}  // namespace tally::server
