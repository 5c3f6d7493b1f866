#include "tools/server/gateway/page.hpp"

#include <fmt/format.h>

#include <sstream>

#include "runtime/json/writer.hpp"
#include "tally/replay.hpp"
#include "tools/server/gateway/call_json.hpp"
#include "tools/server/http/peer.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

/// The HTML, two sheets of style, and then the scripts in order.
constexpr auto kNetworkFiles = std::to_array<std::string_view>({
#include "network_page.inc"
});

constexpr std::string_view kProfilePath = "/profile";
/// All else that the page asks for begins so, and is unlikely to hide a canister's file.
constexpr std::string_view kOwnPrefix = "/_/tally/";
constexpr std::size_t kMostListedCanisters = 1'000;

constexpr const char* kOwnPolicy =
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; frame-ancestors 'none'";
/// A profile's page brings its own policy for its scripts.
constexpr const char* kProfilePolicy = "frame-ancestors 'none'";

Reply private_reply(std::string body, std::string_view type, const char* policy = kOwnPolicy) {
  return {200,
          std::move(body),
          {{"Content-Type", fmt::format("{}; charset=utf-8", type)},
           {"Content-Security-Policy", policy},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"X-Content-Type-Options", "nosniff"},
           {"Cache-Control", "no-store"}}};
}

Reply json_reply(const json::Value& value) {
  return private_reply(json::to_text(value, json::Layout::compact), "application/json");
}

bool may_see_source(const Request& request) { return is_from_this_machine(request) && is_from_own_user(request); }

const char* status_of(const CanisterInfo& info) {
  if (info.status != CanisterStatus::running) return info.status == CanisterStatus::stopping ? "stopping" : "stopped";
  if (info.is_frozen) return "frozen";
  return info.module ? "running" : "empty";
}

/// `icp` names a host NAME.ENVIRONMENT.DOMAIN, also for a canister that it has only created.
std::map<Principal, std::string> names_of_hosts(const PageSource& source) {
  std::map<Principal, std::string> names;
  for (const auto& [host, canister] : source.hosts.custom_domains())
    names.emplace(canister, host.substr(0, host.find('.')));
  return names;
}

/// Unlike the calls, these wait for the instance's turn.
json::Value canisters_json(const PageSource& source) {
  const std::map<Principal, std::string> by_host = names_of_hosts(source);
  const bool is_network = source.instance.settings().role == Role::local_network;
  json::Value all{{"canisters", json::Value::array()},
                  {"candidUi", nullptr},
                  {"authority", source.authority},
                  {"hasProfile", source.instance.profile() != nullptr}};
  source.instance.perform([&] {
    const Subnet& subnet = source.instance.subnet();
    std::vector<Principal> ids = subnet.canisters();
    all["costs"] = name_of(subnet.options().code.costs);
    all["omitted"] = ids.size() - std::min(ids.size(), kMostListedCanisters);
    ids.resize(std::min(ids.size(), kMostListedCanisters));
    for (const Principal& id : ids) {
      const CanisterInfo info = subnet.find_canister(id).value();
      CanisterName known = name_canister(subnet, id, info.module ? &*info.module : nullptr, is_network);
      if (known.name.empty() && by_host.contains(id)) known.name = by_host.at(id);
      if (known.is_helper && known.name == kCandidUi) all["candidUi"] = id.text();
      all["canisters"].push_back({{"id", id.text()},
                                  {"name", printable(known.name)},
                                  {"isHelper", known.is_helper || info.is_built_in},
                                  {"status", status_of(info)},
                                  {"hasSite", info.module && info.module->find_method("http_request") != nullptr},
                                  {"heap", info.heap_bytes},
                                  {"stable", info.stable_bytes},
                                  {"cycles", with_separators(info.cycles)}});
    }
  });
  return all;
}

std::uint64_t number_in(std::string_view text) {
  return static_cast<std::uint64_t>(std::min<__uint128_t>(parse_whole_number(text), ~std::uint64_t{0}));
}

CallRow kept_call(const PageSource& source, std::string_view number) {
  std::optional<CallRow> row = source.instance.calls().find(number_in(number));
  if (!row) throw HttpError(404, "The network keeps only its latest calls, and this is not one of them.");
  return std::move(*row);
}

/// It takes no turn of the instance, since the replays are copies.
std::string profile_of(const CallRow& row, const PageSource& source, const Request& request) {
  if (!row.has_profile) {
    throw HttpError(404,
                    "This call has no profile: it had too many executions or was cancelled, or later calls needed the "
                    "memory. Make the call again, or start the network with TALLY_PROFILE=FILE.");
  }
  const CalledMethod& called = row.methods[0];
  const SuiteProfile* whole = source.instance.profile();
  ProfileOptions options = whole != nullptr ? whole->options() : ProfileOptions();
  options.embed_source &= may_see_source(request);
  Profile profile(fmt::format("Call {}: {}", row.number, called.method), options);
  const std::map<Principal, std::string> by_host = names_of_hosts(source);
  for (const auto& [canister, name, method] : row.methods) {
    if (!name.empty() || by_host.contains(canister))
      profile.name_canister(canister, name.empty() ? by_host.at(canister) : name);
  }
  // Each takes a copy of a heap and a core, so one at a time.
  static std::mutex replaying;
  const std::lock_guard lock(replaying);
  const AttachedThread attached;
  const auto is_wanted = [&] { return !source.stop.stop_requested() && !has_hung_up(request); };
  for (const MessageRecord& record : row.records) {
    if (!is_wanted()) throw Cancelled();
    profile.add(profiled(record, is_wanted));
  }
  std::ostringstream page;
  profile.write(page, ProfileFormat::html);
  return std::move(page).str();
}

std::string joined_files(std::span<const std::string_view> files) { return fmt::format("{}", fmt::join(files, "")); }

/// The path is what follows kOwnPrefix.
Reply serve_part(const PageSource& source, const Request& request, std::string_view path) {
  // Another page could read nothing here, but it could keep the server busy.
  const std::string* site = request.header("Sec-Fetch-Site");
  if (site != nullptr && *site != "same-origin" && *site != "none")
    throw HttpError(403, "Only the network's page may ask for this.");
  if (path == "page.css") return private_reply(joined_files(std::span(kNetworkFiles).subspan(1, 2)), "text/css");
  if (path == "page.js") return private_reply(joined_files(std::span(kNetworkFiles).subspan(3)), "text/javascript");
  if (path == "canisters") return json_reply(canisters_json(source));
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() == 2 && parts[0] == "calls-since") {
    const CallLog& calls = source.instance.calls();
    return private_reply(changes_text(calls.changes_since(number_in(parts[1])), calls.identity()), "application/json");
  }
  if (parts.size() == 2 && parts[0] == "call")
    return json_reply(details_json(kept_call(source, parts[1]), is_from_this_machine(request)));
  if (parts.size() == 2 && parts[0] == "profile")
    return private_reply(profile_of(kept_call(source, parts[1]), source, request), "text/html", kProfilePolicy);
  throw HttpError(404, "There is no such page.");
}

}  // namespace

bool is_own_page(std::string_view path) { return path == "/" || path == kProfilePath || path.starts_with(kOwnPrefix); }

std::string lane_of_path(std::string_view path) {
  if (!is_own_page(path)) return "";
  return path.find("profile") != std::string_view::npos ? "profiles" : "page";
}

Reply serve_own_page(const PageSource& source, const Request& request) {
  const std::string_view path = request.path();
  if (!is_own_page(path)) throw HttpError(404, "There is no such page. A canister's site is at the host ID.localhost.");
  if (request.method != "GET" && request.method != "HEAD") throw HttpError(405, "This page takes GET.");
  if (path == "/") return private_reply(std::string(kNetworkFiles[0]), "text/html");
  if (path != kProfilePath) return serve_part(source, request, path.substr(kOwnPrefix.size()));
  SuiteProfile* profile = source.instance.profile();
  if (profile == nullptr) {
    throw HttpError(404,
                    "Each call on the network's page leads to its own profile. For one of all calls, start the network "
                    "with TALLY_PROFILE=FILE.");
  }
  return private_reply(profile->page(may_see_source(request)), "text/html", kProfilePolicy);
}

}  // namespace tally::server
