// HTTPS outcalls, which wait for the embedder's answer.
#include <fmt/core.h>

#include "abi/prices.hpp"
#include "runtime/limits.hpp"
#include "runtime/management/management.hpp"
#include "runtime/management/replies.hpp"

namespace tally::runtime {
namespace {

using candid::Value;

u64 size_of(const std::vector<HttpHeader>& headers, const Bytes& body) {
  u64 bytes = body.size();
  for (const HttpHeader& header : headers) bytes += header.name.size() + header.value.size();
  return bytes;
}

Outcall read_outcall(const Value& arg, const Message& call) {
  Outcall outcall;
  HttpRequest& request = outcall.request;
  request.canister = call.origin.caller;
  request.url = arg.field("url").as_text();
  for (const std::string_view method : {"get", "head", "post", "put", "delete", "patch"}) {
    if (arg.field("method").find(method) == nullptr) continue;
    for (const char letter : method) request.method += static_cast<char>(letter - 'a' + 'A');
  }
  for (const Value& header : arg.field("headers").items())
    request.headers.push_back({header.field("name").as_text(), header.field("value").as_text()});
  if (const Value* body = arg.optional_field("body"))
    request.body.assign(body->as_blob().begin(), body->as_blob().end());
  if (const Value* most = arg.optional_field("max_response_bytes")) request.max_response_bytes = most->as_nat64();
  if (const Value* transform = arg.optional_field("transform")) {
    const Value& function = transform->field("function");
    if (function.as_principal() != request.canister) throw Error("the transform must be the caller's own method");
    const ByteView context = transform->field("context").as_blob();
    outcall.transform.emplace(function.method(), Bytes(context.begin(), context.end()));
  }
  if (request.method.empty()) throw Error("the HTTP method is unknown");
  if (request.url.size() > limits::kHttpUrlBytes)
    throw Error(fmt::format("the URL has more than {} bytes", limits::kHttpUrlBytes));
  if (request.headers.size() > limits::kHttpHeaders)
    throw Error(fmt::format("there are more than {} headers", limits::kHttpHeaders));
  if (std::max(size_of(request.headers, request.body), request.max_response_bytes.value_or(0)) > limits::kHttpBytes) {
    throw Error(fmt::format("the request and max_response_bytes may each be {} bytes", limits::kHttpBytes));
  }
  return outcall;
}

Value to_value(const HttpResponse& response) {
  return Value::record(
      {{"status", Value::nat(response.status)},
       {"body", Value::blob(response.body)},
       {"headers", vec_of(response.headers, [](const HttpHeader& header) {
          return Value::record({{"name", Value::text(header.name)}, {"value", Value::text(header.value)}});
        })}});
}

/// Only the hundreds of an error code reach a canister.
Payload rejected(RejectCode code, std::string message) {
  return Payload::rejected(static_cast<ErrorCode>(100 * static_cast<u16>(code) + 1), std::move(message));
}

Payload transformed(Driver& driver, const Outcall& outcall, const HttpResponse& response) {
  const u64 most = outcall.request.max_response_bytes.value_or(limits::kHttpBytes);
  if (size_of(response.headers, response.body) > most)
    return rejected(RejectCode::sys_fatal, fmt::format("Http body exceeds size limit of {} bytes.", most));
  Canister* canister = driver.subnet().find(outcall.request.canister);
  if (!outcall.transform || canister == nullptr || !canister->execution_state)
    return typed_reply("http_response", to_value(response));

  const auto& [name, context] = *outcall.transform;
  const Program::Export* method = canister->execution_state->program->find_method(name);
  if (method == nullptr || method->kind != Entry::query) {
    return {.reject = canister->blame(
                {ErrorCode::canister_method_not_found, fmt::format("Canister has no query method '{}'.", name)})};
  }
  CallContext call;
  call.method = name;
  call.lineage = outcall.call.lineage;
  const Payload input = typed_reply(
      "transform_argument", Value::record({{"response", to_value(response)}, {"context", Value::blob(context)}}));
  Executor& executor =
      driver.run({canister, canister->execution_state.get(), &call, &input}, {.entry = Entry::transform,
                                                                              .replicated = false,
                                                                              .function = method->function,
                                                                              .limit = driver.options().limits.query});
  driver.finish(*call.lineage.root);
  if (executor.failure()) return {.reject = canister->blame(*executor.failure())};
  Payload answer = executor.effects().answer.value_or(
      Payload::rejected(ErrorCode::canister_did_not_reply, "The transform did not reply"));
  if (answer.bytes.size() > most)
    return rejected(RejectCode::sys_fatal, fmt::format("Transformed http response exceeds limit: {}", most));
  return answer;
}

}  // namespace

void begin_outcall(Driver& driver, Message& request) {
  const candid::Values arguments = candid::decode(request.payload.bytes);
  if (arguments.empty()) throw Error("it takes one argument");
  Outcall outcall = read_outcall(arguments[0], request);
  const HttpRequest& http = outcall.request;
  const u64 transform_bytes =
      outcall.transform ? outcall.transform->first.size() + outcall.transform->second.size() : 0;
  const Cycles price = abi::prices::http_request(http.url.size() + size_of(http.headers, http.body) + transform_bytes,
                                                 http.max_response_bytes.value_or(limits::kHttpBytes));
  if (request.cycles.amount() < price) {
    throw Refusal{{ErrorCode::canister_rejected_message,
                   fmt::format("http_request request sent with {} cycles, but {} cycles are required.",
                               request.cycles.amount(), price)}};
  }
  const u64 id = driver.subnet().counters().outcalls++;
  outcall.request.id = id;
  const std::optional<HttpAnswer> answer =
      driver.world().hooks.on_http_request ? driver.world().hooks.on_http_request(http) : std::nullopt;
  if (Canister* caller = driver.subnet().find(http.canister))
    caller->account.charge(request.cycles, price, CyclesCause::outcalls);
  outcall.call = std::move(request);
  driver.subnet().outcalls().emplace(id, std::move(outcall));
  if (answer) answer_outcall(driver, id, *answer);
}

void answer_outcall(Driver& driver, u64 id, const HttpAnswer& answer) {
  const auto pending = driver.subnet().outcalls().extract(id);
  if (pending.empty()) throw Error(fmt::format("no HTTPS outcall with the id {} is pending", id));
  Outcall& outcall = pending.mapped();
  const auto* failure = std::get_if<HttpFailure>(&answer);
  driver.subnet().post(outcall.call.respond(failure != nullptr
                                                ? rejected(failure->code, failure->message)
                                                : transformed(driver, outcall, std::get<HttpResponse>(answer))));
}

}  // namespace tally::runtime
