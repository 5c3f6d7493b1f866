#include "tools/server/gateway/gateway.hpp"

#include <fmt/core.h>

#include "tools/server/agent/endpoints.hpp"
#include "tools/server/gateway/canister_site.hpp"
#include "tools/server/gateway/cors.hpp"
#include "tools/server/gateway/page.hpp"
#include "tools/server/gateway/sign_in.hpp"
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

/// Empty if the URL has no `canisterId`. Throws Error if that is no id.
std::optional<Principal> canister_in_query(std::string_view url) {
  constexpr std::string_view kParameter = "canisterId=";
  const std::size_t mark = url.find('?');
  if (mark == std::string_view::npos) return std::nullopt;
  for (const std::string_view parameter : split(url.substr(mark + 1), '&')) {
    if (parameter.starts_with(kParameter)) return Principal::from_text(parameter.substr(kParameter.size()));
  }
  return std::nullopt;
}

/// Empty unless the URL has a scheme.
std::string host_in_url(std::string_view url) {
  constexpr std::string_view kAfterScheme = "://";
  const std::size_t scheme = url.find(kAfterScheme);
  if (scheme == std::string_view::npos) return "";
  url.remove_prefix(scheme + kAfterScheme.size());
  return host_of(url.substr(0, url.find('/')));
}

/// A page that was reached by `?canisterId=` asks for its scripts without that.
std::optional<Principal> canister_in_referer(const Request& request) try {
  const std::string* referer = request.header("Referer");
  if (referer == nullptr) return std::nullopt;
  const std::optional<Principal> canister = canister_in_host(host_in_url(*referer));
  return canister ? canister : canister_in_query(*referer);
} catch (const Error&) {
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

Gateway::Gateway(std::shared_ptr<Instance> instance, HostNames names, std::string (*topology)(Instance&))
    : instance_(std::move(instance)), names_(std::move(names)), topology_(topology) {
  instance_->perform([this] { instance_->keep_calls(); });
}

std::size_t Gateway::admit(const Request& head) const {
  if (!head.target.starts_with('/') || printable(head.target) != head.target)
    throw Error("the request's target is not a path");
  return kAgentRequestBytes;
}

std::string Gateway::lane(const Request& request) const { return lane_of_path(request.path()); }

Reply Gateway::serve(Request request) {
  const std::optional<Destination> destination = names_.resolve(request.host());
  if (!destination) {
    throw HttpError(403, fmt::format("This gateway does not serve the host '{:.100}'. {}", valid_utf8(request.host()),
                                     names_.advice_for(request.host())));
  }
  if (is_for_agents(request.path())) return serve_api(request);
  if (destination->is_for_identity || destination->canister == identity_frontend() ||
      destination->canister == identity_backend())
    return serve_identity(*destination, std::move(request));
  if (destination->canister) return serve_site(*destination, std::move(request));
  return serve_own_host(std::move(request));
}

/// Pages on this machine may use it from any port, as those of a development server do. Pages from elsewhere may not.
Reply Gateway::serve_api(const Request& request) {
  const std::string* origin = request.header("Origin");
  if (origin != nullptr && !has_local_origin(request))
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

bool Gateway::has_local_origin(const Request& request) const {
  const std::string* origin = request.header("Origin");
  const std::string host = origin != nullptr ? host_in_url(*origin) : "";
  if (host.empty()) return false;
  if (is_on_loopback(host) || host == request.host() || names_.is_named(host)) return true;
  return !is_ip_address(host) && names_.resolve(host).has_value();
}

/// On the network any page may read a canister's response. Here that is only for the pages that may call it too.
Reply Gateway::serve_site(const Destination& destination, Request request) {
  const bool may_read = has_local_origin(request);
  const Request head{request.method, request.target};
  Reply reply;
  try {
    reply = serve_from_canister(*instance_, destination, std::move(request), stop_.get_token());
  } catch (const HttpError& error) {
    reply = refusal(error);
  }
  if (may_read) allow_reading(head, reply);
  // Otherwise a browser could give one page what it has cached for another.
  reply.headers.push_back({"Vary", "Origin"});
  std::erase_if(reply.headers,
                [](const HttpHeader& header) { return equals_ignoring_case(header.name, "X-IC-Canister-Id"); });
  reply.headers.push_back({"X-IC-Canister-Id", destination.canister.value().text()});
  return reply;
}

/// The stand-in is there until a real one is installed.
Reply Gateway::serve_identity(Destination destination, Request request) {
  std::optional<Principal> real;
  instance_->perform([&] {
    for (const Principal& id : {identity_backend(), identity_frontend()}) {
      if (instance_->subnet().find_canister(id).value_or(CanisterInfo()).module) real = id;
    }
  });
  if (!real && instance_->settings().role == Role::local_network) return serve_sign_in(*instance_, request);
  // Before Internet Identity had a canister for its pages, its only one served them.
  if (destination.canister != identity_backend()) destination.canister = real.value_or(identity_frontend());
  return serve_site(destination, std::move(request));
}

/// A request may name a canister by `?canisterId=`, or by its referer.
///
/// - A browser on this machine is sent on to the canister's own host.
/// - A host that the user has named may be a tunnel's only one. All canisters then share its origin, and so the
///   gateway's own pages are not there.
/// - Any other client gets the response in a sandbox, so that it has no origin even if a browser does come to show it.
Reply Gateway::serve_own_host(Request request) {
  if (request.path() == "/_/topology") {
    Reply reply{200, "", {{"Content-Type", "application/json"}}};
    instance_->perform([&] { reply.body = topology_(*instance_); });
    if (has_local_origin(request)) allow_reading(request, reply);
    return reply;
  }
  const bool is_shared = names_.is_named(request.host());
  std::optional<Principal> canister = canister_in_query(request.target);
  if (!canister && (is_shared || !is_own_page(request.path()))) canister = canister_in_referer(request);
  if (is_shared && !canister) {
    throw HttpError(404,
                    "A canister's site is at /?canisterId=ID. The network's own page is at localhost, and at "
                    "any address that is not a --domain.");
  }
  if (!canister) return serve_own_page({*instance_, names_, domain_and_port(request), stop_.get_token()}, request);
  const auto serve_here = [&] {
    Reply reply = serve_site({canister}, std::move(request));
    const bool is_of_identity = canister == identity_frontend() || canister == identity_backend();
    if (reply.status == 404 && is_of_identity)
      reply.body += "Signing in needs a host of its own, such as id.ai.localhost.\n";
    // One path here stands for a file of each canister.
    reply.headers.push_back({"Vary", "Referer"});
    return reply;
  };
  if (is_shared) return serve_here();

  const std::string* mode = request.header("Sec-Fetch-Mode");
  if (mode != nullptr && *mode == "navigate" &&
      (is_from_this_machine(request) || request.host().ends_with(".localhost")))
    return {
        307, "", {{"Location", fmt::format("//{}.{}{}", canister->text(), domain_and_port(request), request.target)}}};
  Reply reply = serve_here();
  // A sandbox does not keep these from acting on the gateway's own host.
  std::erase_if(reply.headers, [](const HttpHeader& header) {
    return equals_ignoring_case(header.name, "Set-Cookie") || equals_ignoring_case(header.name, "Clear-Site-Data");
  });
  reply.headers.push_back({"Content-Security-Policy", "sandbox"});
  return reply;
}

}  // namespace tally::server
