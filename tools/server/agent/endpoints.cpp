#include "tools/server/agent/endpoints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/server/agent/state_tree.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;
using runtime::RangesAt;

/// As long as a replica keeps a synchronous call open.
constexpr std::chrono::seconds kPatience{10};

Reply cbor_reply(Cbor::Members members) {
  return {200, std::string(text_of(Cbor::map(std::move(members)).encode())), {{"Content-Type", "application/cbor"}}};
}

Cbor::Members members_of(const Reject& reject) {
  return {{"reject_code", Cbor::number(static_cast<std::uint64_t>(reject.code()))},
          {"reject_message", Cbor::text(valid_utf8(reject.message))},
          {"error_code", Cbor::text(error_code_text(reject))}};
}

Reply status() {
  return cbor_reply({{"root_key", Cbor::bytes(root_key())},
                     {"impl_version", Cbor::text("tally " TALLY_VERSION)},
                     {"replica_health_status", Cbor::text("healthy")}});
}

/// Calls of these methods name no canister, so any effective id will do.
bool is_about_a_subnet(const Call& call) {
  return call.canister == Principal::management() &&
         (call.method == "create_canister" || call.method == "provisional_create_canister_with_cycles" ||
          call.method == "list_canisters");
}

void check_effective_id(const Call& call, const EffectiveId& effective) {
  if (is_about_a_subnet(call)) return;
  if (effective.is_subnet) throw Error("A subnet's endpoint takes only calls that create or list canisters.");
  // A management call that names no canister is for the subnet to reject.
  const Principal canister = find_subject(call).value_or(effective.id);
  if (canister == effective.id) return;
  throw Error(fmt::format("Specified CanisterId {} does not match effective canister id in URL {}", canister.text(),
                          effective.id.text()));
}

RoutedCall route_at(Instance& instance, Call call, EffectiveId effective) {
  if (effective.is_subnet) effective.id = subnet_at(instance, effective).subnet;
  return route(instance, std::move(call), effective);
}

/// A request that names a method, with the number of its row among the calls.
struct AgentCall {
  const Endpoint& endpoint;
  const Envelope& request;
  Call call;
  CallNumber number;
};

/// Gives why the call was refused, if it was. A request that is sent again does nothing.
std::optional<Reject> submit_once(Instance& instance, AgentCall& given) {
  auto& [endpoint, request, call, number] = given;
  request.check_time(instance.clock().now());
  if (instance.subnet().request_status(request.request_id())) return std::nullopt;
  const RoutedCall routed = route_at(instance, std::move(call), endpoint.effective);
  const std::variant<RequestId, Reject> submitted =
      submit(instance, routed, number,
             {{request.request_id(), request.sender(), routed.call.canister, endpoint.effective.id, request.expiry()}});
  const Reject* refusal = std::get_if<Reject>(&submitted);
  // A replica refuses this before it looks at the canister. A canister's own rejects begin otherwise.
  if (refusal != nullptr && refusal->message.starts_with("Request is too large"))
    throw HttpError(413, refusal->message);
  return refusal != nullptr ? std::optional(*refusal) : std::nullopt;
}

Reply asynchronous_call(Instance& instance, AgentCall& given) {
  std::optional<Reject> refusal;
  instance.perform([&] { refusal = submit_once(instance, given); });
  return refusal ? cbor_reply(members_of(*refusal)) : Reply{202};
}

/// Submits the call, and waits for a certificate of its response. If that takes too long, 202 tells the agent to poll.
Reply synchronous_call(Instance& instance, AgentCall& given) {
  const Envelope& request = given.request;
  std::optional<Reject> refusal;
  std::optional<UnsignedCertificate> certificate;
  const auto begin = [&] { refusal = submit_once(instance, given); };
  const auto has_ended = [&] {
    if (refusal || certificate) return true;
    const std::optional<RequestStatus> status = instance.subnet().request_status(request.request_id());
    if (status && status->request && !status->response) return false;
    certificate = read_state(instance, given.endpoint, request, {{"request_status", request.request_id()}});
    return true;
  };
  // Unless the instance is live, no round runs before the client asks for one.
  if (!instance.await(begin, has_ended, instance.live().is_on() ? kPatience : std::chrono::seconds(0))) return {202};
  if (certificate)
    return cbor_reply(
        {{"status", Cbor::text("replied")}, {"certificate", Cbor::bytes(std::move(*certificate).sign())}});
  Cbor::Members members = members_of(*refusal);
  members.emplace_back("status", Cbor::text("non_replicated_rejection"));
  return cbor_reply(std::move(members));
}

Cbor node_signature(const Principal& subnet, Cbor::Members answer, const Envelope& request, std::uint64_t time) {
  answer.emplace_back("timestamp", Cbor::number(time));
  answer.emplace_back("request_id", Cbor::bytes(request.request_id()));
  const runtime::NodeKey key(subnet);
  const Bytes message =
      runtime::joined({runtime::domain_separator("ic-response"), Cbor::map(std::move(answer)).hash()});
  return Cbor::map({{"timestamp", Cbor::number(time)},
                    {"signature", Cbor::bytes(key.sign(message))},
                    {"identity", Cbor::bytes(key.node().bytes())}});
}

Reply signed_query(Instance& instance, AgentCall& given) {
  const Envelope& request = given.request;
  Response response;
  Principal subnet;
  std::uint64_t time = 0;
  instance.perform([&] {
    request.check_time(instance.clock().now());
    subnet = subnet_at(instance, given.endpoint.effective).subnet;
    const RoutedCall routed = route(instance, std::move(given.call), EffectiveId{subnet, true});
    response = query(instance, routed, given.number);
    time = instance.subnet().time();
  });
  Cbor::Members answer = response.reject ? members_of(*response.reject) : Cbor::Members();
  answer.emplace_back("status", Cbor::text(response.reject ? "rejected" : "replied"));
  if (!response.reject) answer.emplace_back("reply", Cbor::map({{"arg", Cbor::bytes(response.reply)}}));
  Cbor signature = node_signature(subnet, answer, request, time);
  answer.emplace_back("signatures", Cbor::array({std::move(signature)}));
  return cbor_reply(std::move(answer));
}

/// The checks come within the watch, so that a call which fails one has a row that says why.
template <Reply (*serve)(Instance&, AgentCall&), CallKind kKind>
Reply checked(Instance& instance, const Endpoint& endpoint, Envelope& request) {
  AgentCall given{endpoint, request, request.call(), 0};
  return instance.calls().watch(given.call, kKind, [&](CallNumber number) {
    given.number = number;
    request.authenticate();
    request.check_target(given.call.canister);
    check_effective_id(given.call, endpoint.effective);
    return serve(instance, given);
  });
}

Reply certified_state(Instance& instance, const Endpoint& endpoint, Envelope& request) {
  request.authenticate();
  std::vector<runtime::Path> paths = requested_paths(request);
  const bool asks_for_status = std::ranges::any_of(
      paths, [](const runtime::Path& path) { return !path.empty() && path[0] == "request_status"; });
  std::optional<UnsignedCertificate> certificate;
  const auto read = [&] {
    request.check_time(instance.clock().now());
    certificate = read_state(instance, endpoint, request, std::move(paths));
  };
  instance.perform(read, asks_for_status ? Instance::Effect::reveals_response : Instance::Effect::none);
  return cbor_reply({{"certificate", Cbor::bytes(std::move(*certificate).sign())}});
}

/// The path is api/VERSION/SCOPE/ID/TYPE.
struct Route {
  std::string_view version;
  std::string_view scope;
  std::string_view type;
  Reply (*serve)(Instance& instance, const Endpoint& endpoint, Envelope& request);
  RangesAt ranges = RangesAt::subnet;
};

constexpr Route kRoutes[] = {
    {"v2", "canister", "call", checked<asynchronous_call, CallKind::update>},
    {"v3", "canister", "call", checked<synchronous_call, CallKind::update>},
    {"v4", "canister", "call", checked<synchronous_call, CallKind::update>, RangesAt::shards},
    {"v4", "subnet", "call", checked<synchronous_call, CallKind::update>, RangesAt::shards},
    {"v2", "canister", "query", checked<signed_query, CallKind::query>},
    {"v3", "canister", "query", checked<signed_query, CallKind::query>},
    {"v3", "subnet", "query", checked<signed_query, CallKind::query>},
    {"v2", "canister", "read_state", certified_state},
    {"v2", "subnet", "read_state", certified_state},
    {"v3", "canister", "read_state", certified_state, RangesAt::shards},
    {"v3", "subnet", "read_state", certified_state, RangesAt::shards},
};

}  // namespace

ByteView root_key() { return runtime::SubnetKey::root().public_key(); }

Reply serve_agent(Instance& instance, std::string_view method, std::string_view path, ByteView body) try {
  if (path == "api/v2/status") return status();
  const std::vector<std::string_view> parts = split(path, '/');
  const auto* found = std::ranges::find_if(kRoutes, [&](const Route& known) {
    return parts.size() == 5 && parts[1] == known.version && parts[2] == known.scope && parts[4] == known.type;
  });
  if (found == std::end(kRoutes)) throw HttpError(404, fmt::format("there is no endpoint /{:.200}", valid_utf8(path)));
  if (method != "POST") throw HttpError(405, "this endpoint takes POST");
  if (body.size() > kAgentRequestBytes)
    throw HttpError(413, fmt::format("the request has more than {} bytes", kAgentRequestBytes));
  const Endpoint endpoint{{Principal::from_text(parts[3]), found->scope == "subnet"}, found->ranges};
  Envelope request(body, found->type, instance.settings().validates_ingress);
  return found->serve(instance, endpoint, request);
} catch (const std::exception&) {
  const HttpError failure = current_failure();
  return Reply::text(failure.status, failure.what());
}

}  // namespace tally::server
