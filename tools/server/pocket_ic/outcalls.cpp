#include "tools/server/pocket_ic/outcalls.hpp"

#include <fmt/core.h>

#include "tools/server/pocket_ic/subnets.hpp"

namespace tally::server {
namespace {

Json replication_of(const HttpRequest& outcall) {
  if (outcall.replication == HttpRequest::Replication::full) return "FullyReplicated";
  if (outcall.replication == HttpRequest::Replication::none) return "NonReplicated";
  return {{"Flexible",
           {{"total_requests", outcall.nodes},
            {"min_responses", outcall.min_responses},
            {"max_responses", outcall.max_responses}}}};
}

Json describe(const HttpRequest& outcall) {
  Json headers = Json::array();
  for (const HttpHeader& header : outcall.headers) headers.push_back({{"name", header.name}, {"value", header.value}});
  return {{"subnet_id", wrapped("subnet_id", outcall.subnet)},
          {"request_id", outcall.id},
          {"http_method", outcall.method},
          {"url", outcall.url},
          {"headers", headers},
          {"body", base64(outcall.body)},
          {"max_response_bytes", outcall.max_response_bytes ? Json(*outcall.max_response_bytes) : Json()},
          {"replication", replication_of(outcall)},
          {"pricing_version", outcall.is_pay_as_you_go ? "PayAsYouGo" : "Legacy"}};
}

HttpFailure read_failure(const runtime::Release& release, const Json& reject) {
  constexpr auto kLastCode = static_cast<std::uint64_t>(RejectCode::sys_unknown);
  const std::uint64_t code = number_member(reject, "reject_code");
  if (code == 0 || code > kLastCode)
    throw Error(fmt::format("InvalidRejectCode({}): 'reject_code' must be from 1 to {}", code, kLastCode));
  const std::string message = text_member(reject, "message");
  if (message.size() > release.mocked_reject_bytes)
    throw Error(fmt::format("CanisterHttpRejectMessageTooLong(({}, {}))", message.size(), release.mocked_reject_bytes));
  return {static_cast<RejectCode>(code), message};
}

HttpAnswer read_answer(const runtime::Release& release, const Json& response) {
  if (const Json* reject = optional_member(response, "CanisterHttpReject")) return read_failure(release, *reject);
  const Json& reply = member(response, "CanisterHttpReply");
  HttpResponse answer{
      static_cast<std::uint32_t>(number_member(reply, "status", 0xffff)), {}, bytes_member(reply, "body")};
  for (const Json& header : list_member(reply, "headers"))
    answer.headers.push_back({text_member(header, "name"), text_member(header, "value")});
  return answer;
}

/// No two subnets of an instance share a request id, so a mock may leave its subnet out.
HttpRequest mocked_outcall(const Subnet& subnet, const Json& mock) {
  const std::uint64_t id = number_member(mock, "request_id");
  std::optional<Principal> named;
  if (const Json* given = optional_member(mock, "subnet_id"))
    named = existing_range(subnet, principal_member(*given, "subnet_id")).subnet;
  for (const HttpRequest& outcall : subnet.pending_http_requests()) {
    if (outcall.id == id && outcall.subnet == named.value_or(outcall.subnet)) return outcall;
  }
  throw Error(fmt::format("InvalidCanisterHttpRequestId(({}, {})): no such outcall is pending",
                          named ? named->text() : "any subnet", id));
}

}  // namespace

std::string get_canister_http(Instance& instance, const Json& /*request*/) {
  Json list = Json::array();
  for (const HttpRequest& outcall : instance.subnet().pending_http_requests()) list.push_back(describe(outcall));
  return to_text(list);
}

std::string mock_canister_http(Instance& instance, const Json& request) {
  Subnet& subnet = instance.subnet();
  const HttpRequest outcall = mocked_outcall(subnet, request);
  std::vector<HttpAnswer> answers{read_answer(instance.release(), member(request, "response"))};
  if (optional_member(request, "additional_responses") != nullptr) {
    for (const Json& response : list_member(request, "additional_responses"))
      answers.push_back(read_answer(instance.release(), response));
  }
  if (answers.size() == 1) {
    subnet.answer_http_request(outcall.id, answers.front());
  } else if (answers.size() == outcall.nodes) {
    subnet.answer_http_request_by_node(outcall.id, answers);
  } else {
    throw Error(fmt::format("InvalidMockCanisterHttpResponses(({}, {})): give one response, or one for each node",
                            answers.size(), outcall.nodes));
  }
  return to_text(nullptr);
}

std::string mock_flexible_canister_http(Instance& instance, const Json& request) {
  Subnet& subnet = instance.subnet();
  const HttpRequest outcall = mocked_outcall(subnet, request);
  std::vector<HttpAnswer> answers;
  for (const Json& response : list_member(request, "responses"))
    answers.push_back(read_answer(instance.release(), response));
  if (outcall.replication != HttpRequest::Replication::flexible)
    throw Error(fmt::format("NotAFlexibleCanisterHttpRequest(({}, {}))", outcall.subnet.text(), outcall.id));
  if (answers.size() > outcall.nodes)
    throw Error(fmt::format("TooManyMockCanisterHttpResponses(({}, {}))", answers.size(), outcall.nodes));
  subnet.answer_http_request_by_node(outcall.id, answers);
  return to_text(nullptr);
}

}  // namespace tally::server
