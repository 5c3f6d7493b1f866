// Checking an outcall's request, and taking its fee.
#include "runtime/management/outcalls.hpp"

#include "abi/ic0/outcall_usage.hpp"
#include "runtime/management/call.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {

u64 size_of(std::span<const HttpHeader> headers, ByteView body) {
  u64 bytes = body.size();
  for (const HttpHeader& header : headers) bytes += header.name.size() + header.value.size();
  return bytes;
}

std::optional<std::string> broken_limit(std::span<const HttpHeader> headers, ByteView body) {
  std::optional<std::string> first;
  const auto check = [&](std::string_view what, u64 number, u64 most) {
    if (!first && number > most) first = fmt::format("{} {} exceeds {}", what, number, most);
  };
  check("number of all http headers", headers.size(), limits::kHttpHeaders);
  for (const HttpHeader& header : headers) {
    check("number of bytes to represent some http header name", header.name.size(), limits::kHttpHeaderBytes);
    check("number of bytes to represent some http header value", header.value.size(), limits::kHttpHeaderBytes);
  }
  check("total number of bytes to represent all http header names and values", size_of(headers, {}),
        limits::kAllHttpHeaderBytes);
  check("total number of bytes to represent all http header names and values and http body", size_of(headers, body),
        limits::kHttpBytes);
  return first;
}

abi::OutcallUsage usage_of(const Outcall& outcall) {
  using Kind = abi::OutcallUsage::Kind;
  constexpr std::array kKinds{Kind::replicated, Kind::not_replicated, Kind::flexible};
  const HttpRequest& request = outcall.request;
  const u64 transform_bytes =
      outcall.transform ? outcall.transform->first.size() + outcall.transform->second.size() : 0;
  return {.request_bytes = request.url.size() + size_of(request.headers, request.body) + transform_bytes,
          .kind = kKinds.at(static_cast<u8>(request.replication)),
          .total_requests = request.nodes,
          .min_responses = request.min_responses,
          .max_responses = request.max_responses};
}

namespace management {
namespace {

using Replication = HttpRequest::Replication;

constexpr ErrorCode kRejected = ErrorCode::canister_rejected_message;

bool offers_pay_as_you_go(ManagementCall& call) {
  const SubnetOptions& options = call.driver().options();
  return !options.pocket_ic_version || options.beta_features;
}

std::string read_method(const Argument& method) {
  for (const std::string_view name : {"get", "head", "post", "put", "delete", "patch"}) {
    if (!method.is(name)) continue;
    std::string capitals;
    for (const char letter : name) capitals += static_cast<char>(letter - 'a' + 'A');
    return capitals;
  }
  method.fail("the HTTP method is unknown");
}

/// Reads and checks the fields that `http_request` and `flexible_http_request` have in common.
Outcall read_outcall(ManagementCall& call) {
  const Argument given = call.argument();
  Outcall outcall{.time = call.subnet().time()};
  HttpRequest& request = outcall.request;
  request.canister = call.caller();
  request.subnet = call.own_subnet().id();
  request.nodes = call.own_subnet().tariff.nodes;
  request.url = given["url"].text();
  request.method = read_method(given["method"]);
  for (const Argument& header : given["headers"].items())
    request.headers.push_back({header["name"].text(), header["value"].text()});
  if (const auto body = given.optional("body")) request.body = body->bytes();
  if (const auto most = given.optional("max_response_bytes")) request.max_response_bytes = most->nat64();
  if (const auto transform = given.optional("transform")) {
    const Argument function = (*transform)["function"];
    if (function.principal() != call.caller())
      refuse(kRejected, "transform principal id expected to be {}, got {}", call.caller().text(),
             function.principal().text());
    outcall.transform.emplace(function.method(), (*transform)["context"].bytes());
  }
  if (request.url.size() > limits::kHttpUrlBytes)
    refuse(kRejected, "url size {} exceeds {}", request.url.size(), limits::kHttpUrlBytes);
  if (const auto limit = broken_limit(request.headers, request.body)) refuse(kRejected, "{}", *limit);
  if (request.max_response_bytes.value_or(0) > limits::kHttpBytes) {
    refuse(kRejected, "max_response_bytes expected to be in the range [0..{}], got {}", limits::kHttpBytes,
           *request.max_response_bytes);
  }
  return outcall;
}

void read_replication(const std::optional<Argument>& given, HttpRequest& request) {
  const u64 total = given ? (*given)["total_requests"].nat64() : request.nodes;
  const u64 least = given ? (*given)["min_responses"].nat64() : abi::default_min_responses(request.nodes);
  const u64 most = given ? (*given)["max_responses"].nat64() : request.nodes;
  if (total == 0) refuse(kRejected, "total_requests (0) must be at least 1");
  if (total > request.nodes)
    refuse(kRejected, "total_requests ({}) must not exceed the number of available nodes ({})", total, request.nodes);
  if (least > most) refuse(kRejected, "min_responses ({}) must not exceed max_responses ({})", least, most);
  if (most > total) refuse(kRejected, "max_responses ({}) must not exceed total_requests ({})", most, total);
  request.nodes = total;
  request.min_responses = least;
  request.max_responses = most;
}

/// Takes the fee and makes the outcall pending. If the embedder's hook has an answer, it ends the outcall at once.
Outcome begin(ManagementCall& call, Outcall outcall) {
  SubnetState& subnet = call.subnet();
  HttpRequest& request = outcall.request;
  const bool is_repeatable = request.method == "GET" || request.method == "HEAD" || request.method == "POST";
  if (!is_repeatable && request.replication != Replication::none)
    refuse(kRejected, "The requested HTTP method is only allowed for non-replicated requests.");
  if (subnet.outcalls().size() >= limits::kPendingOutcalls)
    refuse(kRejected, "max number ({}) of http requests in-flight reached.", limits::kPendingOutcalls);
  const abi::Tariff& tariff = call.own_subnet().tariff;
  const abi::OutcallUsage usage = usage_of(outcall);
  const Cycles fee = request.is_pay_as_you_go
                         ? tariff.outcall_base(usage)
                         : tariff.outcall(usage.request_bytes, request.max_response_bytes.value_or(limits::kHttpBytes));
  Purse& attached = call.request().cycles;
  call.expect_attached(fee);

  const u64 id = subnet.counters().outcalls;
  ++subnet.counters().outcalls;
  request.id = id;
  const Hooks& hooks = call.driver().world().hooks;
  const std::optional<HttpAnswer> answer = hooks.on_http_request ? hooks.on_http_request(request) : std::nullopt;
  subnet.account_of(call.caller()).charge(attached, fee, CyclesCause::outcalls);
  // The request stays whole, so that it can still be answered if what follows throws.
  outcall.call = {.origin = call.request().origin, .lineage = call.request().lineage, .cycles = std::move(attached)};
  subnet.outcalls().insert(id, std::move(outcall));
  try {
    if (answer) answer_outcall(call.driver(), id, *answer);
  } catch (...) {
    attached = std::move(subnet.outcalls().take(id).value().call.cycles);
    throw;
  }
  return std::nullopt;
}

}  // namespace

Outcome http_request(ManagementCall& call) {
  constexpr u64 kPayAsYouGo = 2;
  Outcall outcall = read_outcall(call);
  const std::optional<Argument> is_replicated = call.argument().optional("is_replicated");
  if (is_replicated && !is_replicated->boolean()) outcall.request.replication = Replication::none;
  // A replica takes a pricing that it does not offer for the first one.
  const std::optional<Argument> pricing = call.argument().optional("pricing_version");
  outcall.request.is_pay_as_you_go = pricing && pricing->nat64() == kPayAsYouGo && offers_pay_as_you_go(call);
  return begin(call, std::move(outcall));
}

Outcome flexible_http_request(ManagementCall& call) {
  if (!offers_pay_as_you_go(call) && !call.own_subnet().tariff.is_free)
    refuse(ErrorCode::canister_contract_violation,
           "flexible_http_request needs beta features, or a subnet without fees");
  Outcall outcall = read_outcall(call);
  outcall.request.replication = Replication::flexible;
  outcall.request.is_pay_as_you_go = offers_pay_as_you_go(call);
  read_replication(call.argument().optional("replication"), outcall.request);
  return begin(call, std::move(outcall));
}

}  // namespace management
}  // namespace tally::runtime
