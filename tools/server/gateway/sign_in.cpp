#include "tools/server/gateway/sign_in.hpp"

#include <fmt/core.h>

#include "runtime/certification/cbor.hpp"
#include "runtime/certification/subnet_keys.hpp"
#include "runtime/crypto/ed25519.hpp"
#include "runtime/json/base64.hpp"
#include "runtime/json/reader.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

using json::Json;
using runtime::Cbor;

constexpr std::string_view kSignInFiles[] = {
#include "sign_in.inc"
};

/// In nanoseconds, as under Internet Identity.
constexpr std::uint64_t kUsualLifetime = 30 * 60'000'000'000;
constexpr std::uint64_t kLongestLifetime = kUsualLifetime * 2 * 24 * 30;

Cbor delegation_in(const Json& request, std::uint64_t expiration) {
  Cbor::Members members{{"pubkey", Cbor::bytes(json::bytes_member(request, "key"))},
                        {"expiration", Cbor::number(expiration)}};
  if (json::optional_member(request, "targets") != nullptr) {
    Cbor::Items targets;
    for (const Json& target : json::list_member(request, "targets")) {
      if (!target.is_string()) json::mistyped("targets", "a list of principals");
      targets.push_back(Cbor::bytes(Principal::from_text(target.get<std::string>()).bytes()));
    }
    members.emplace_back("targets", Cbor::array(std::move(targets)));
  }
  return Cbor::map(std::move(members));
}

/// Gives a user's principal at a site. If the request has a `key`, it also delegates to that.
std::string grant(Instance& instance, const Json& request) {
  using namespace runtime;
  const std::string user = json::text_member(request, "user");
  if (user.empty()) throw Error("a user needs a name");
  const Number secret = ed25519::secret_of(sha256(bytes_of(user + '@' + json::text_member(request, "site"))));
  const Bytes key = ed25519::public_key_in_der(secret);
  Json granted{{"principal", self_authenticating(key).text()}, {"publicKey", json::base64(key)}};
  if (json::optional_member(request, "key") == nullptr) return json::to_text(granted);

  const bool names_lifetime = json::optional_member(request, "lifetime") != nullptr;
  const __uint128_t lifetime =
      names_lifetime ? parse_whole_number(json::text_member(request, "lifetime")) : kUsualLifetime;
  auto expiration = static_cast<std::uint64_t>(std::min<__uint128_t>(lifetime, kLongestLifetime));
  instance.perform([&] { expiration += instance.clock().now(); });
  const Bytes message =
      joined({domain_separator("ic-request-auth-delegation"), delegation_in(request, expiration).hash()});
  granted["expiration"] = std::to_string(expiration);
  granted["signature"] = json::base64(ed25519::sign(secret, message));
  return json::to_text(granted);
}

}  // namespace

/// No other origin may read these replies or frame the page, so only a user's click signs in.
Reply serve_sign_in(Instance& instance, const Request& request) {
  const auto reply = [](std::string_view body, const char* type) {
    return Reply{
        200,
        std::string(body),
        {{"Content-Type", type},
         {"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src *; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}}};
  };
  if (request.path() == "/delegation" && request.method == "POST")
    return reply(grant(instance, json::parse_json(request.body)), "application/json");
  if (request.method != "GET" && request.method != "HEAD") throw HttpError(405, "This page takes GET.");
  if (request.path() == "/sign-in.js") return reply(kSignInFiles[1], "text/javascript");
  if (request.path() == "/" || request.path() == "/authorize")
    return reply(kSignInFiles[0], "text/html; charset=utf-8");
  throw HttpError(404, "tally's stand-in for Internet Identity has only its page for signing in, at /authorize.");
}

}  // namespace tally::server
