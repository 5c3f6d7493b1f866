#include "tools/server/pocket_ic/control_port.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/server/http/peer.hpp"
#include "vm/support/gzip.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kLongestPath = 512;
constexpr std::size_t kBlobBytes = std::size_t{1} << 30;
constexpr std::size_t kJsonBytes = std::size_t{32} << 20;

/// It holds both before and after unzipping.
std::size_t body_limit(const Request& request) {
  return request.path().starts_with("/blobstore") ? kBlobBytes : kJsonBytes;
}

/// A browser adds Origin or Sec-Fetch-Site to a page's request. After DNS rebinding, the Host is still the page's own.
bool may_be_from_a_page(const Request& request) {
  return request.header("Origin") != nullptr || request.header("Sec-Fetch-Site") != nullptr ||
         !is_loopback(request.host());
}

/// The crate zips the blobs that it uploads.
void decode_body(Request& request) {
  const std::string* encoding = request.header("Content-Encoding");
  if (encoding == nullptr || *encoding == "identity") return;
  if (*encoding != "gzip") throw HttpError(415, "the only Content-Encoding that tally-server reads is gzip");
  request.body = text_of(vm::gunzip(bytes_of(request.body), body_limit(request)));
}

bool names_a_path(const Json& json) {
  constexpr std::array kKeys{"state_dir", "FromPath", "snapshot_dir", "domain_custom_provider_local_file"};
  if (!json.is_structured()) return false;
  const auto is_set = [&](const char* key) { return json.contains(key) && !json[key].is_null(); };
  return std::ranges::any_of(kKeys, is_set) || std::ranges::any_of(json, names_a_path);
}

/// The server reads and writes paths with its own user's rights, so another user of the machine may name none.
void check_paths(const Request& request) {
  constexpr std::array<std::string_view, 4> kRoutesWithPaths{
      "/instances", "/http_gateway", "/canister_snapshot_download", "/canister_snapshot_upload"};
  std::string_view path = request.path();
  if (path.ends_with('/')) path.remove_suffix(1);
  if (std::ranges::none_of(kRoutesWithPaths, [&](std::string_view end) { return path.ends_with(end); })) return;
  if (names_a_path(parse_json(request.body)) && !is_from_own_user(request))
    throw HttpError(403, "only the user who runs tally-server may name a folder or a file in a request");
}

}  // namespace

std::size_t ControlPort::admit(const Request& head) const {
  if (may_be_from_a_page(head)) {
    throw HttpError(403,
                    "tally-server takes no request that a web page could send: it has an Origin, or a Host that is not "
                    "loopback");
  }
  if (head.path().size() > kLongestPath)
    throw HttpError(414, fmt::format("the path is too long: the limit is {} bytes", kLongestPath));
  return body_limit(head);
}

/// The operations of one instance wait for each other. Its deletion waits for none.
std::string ControlPort::lane(const Request& request) const {
  const std::vector<std::string_view> parts = split(request.path(), '/');
  return parts.size() > 3 && parts[1] == "instances" && !parts[3].empty() ? std::string(parts[2]) : "";
}

Reply ControlPort::serve(Request request) {
  decode_body(request);
  check_paths(request);
  return service_.handle(request.method, request.path(), std::move(request.body));
}

}  // namespace tally::server
