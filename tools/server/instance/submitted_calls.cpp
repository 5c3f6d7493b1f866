#include "tools/server/instance/submitted_calls.hpp"

#include <fmt/core.h>

#include <cstring>

#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kRememberedCalls = 10'000;
constexpr std::size_t kRememberedBytes = std::size_t{256} << 20;
/// Every save writes these responses again, so it keeps fewer than the server remembers.
constexpr std::size_t kSavedResponses = 1'000;
constexpr std::size_t kSavedBytes = std::size_t{4} << 20;
constexpr int kRoundsPerAwait = 100;
constexpr std::size_t kMessageIdBytes = 32;

Bytes message_id_of(Ticket ticket) {
  Bytes id(kMessageIdBytes);
  std::memcpy(id.data(), &ticket, sizeof ticket);
  return id;
}

std::optional<Ticket> ticket_of(ByteView message_id) {
  if (message_id.size() != kMessageIdBytes) return std::nullopt;
  Ticket ticket{};
  std::memcpy(&ticket, message_id.data(), sizeof ticket);
  return ticket;
}

Json write_response(const Response& response) {
  if (!response.reject) return {{"reply", base64(response.reply)}};
  return {{"error_code", static_cast<std::uint16_t>(response.reject->error)}, {"message", response.reject->message}};
}

Response read_response(const Json& saved) {
  constexpr std::uint16_t kCodesPerRejectCode = 100;
  if (saved.contains("reply")) return {{}, bytes_member(saved, "reply")};
  const auto code = static_cast<std::uint16_t>(number_member(saved, "error_code", 0xffff));
  if (code < kCodesPerRejectCode || code / kCodesPerRejectCode > static_cast<int>(RejectCode::sys_unknown))
    mistyped("error_code", "the code of a reject");
  return {Reject{static_cast<ErrorCode>(code), text_member(saved, "message")}, {}};
}

}  // namespace

std::variant<Bytes, Reject> SubmittedCalls::submit(Call call) {
  const Principal sender = call.sender;
  const Ticket ticket = subnet_.submit(std::move(call));
  // Nothing has run it yet, so a response now is a refusal.
  if (const std::optional<Response> refusal = subnet_.collect(ticket)) return refusal->reject.value();
  calls_[ticket] = {sender, {}};
  while (calls_.size() > kRememberedCalls || remembered_bytes_ > kRememberedBytes) forget(calls_.begin()->first);
  return message_id_of(ticket);
}

void SubmittedCalls::forget(Ticket ticket) {
  if (const std::optional<Response>& response = calls_.at(ticket).response) {
    remembered_bytes_ -= response->reply.size();
  } else {
    subnet_.collect(ticket);
  }
  calls_.erase(ticket);
}

const SubmittedCalls::Submitted* SubmittedCalls::find(ByteView message_id) {
  const std::optional<Ticket> ticket = ticket_of(message_id);
  const auto found = ticket ? calls_.find(*ticket) : calls_.end();
  if (found == calls_.end()) return nullptr;
  Submitted& call = found->second;
  if (call.response) return &call;
  call.response = subnet_.collect(*ticket);
  if (call.response) remembered_bytes_ += call.response->reply.size();
  return &call;
}

std::optional<Response> SubmittedCalls::take(ByteView message_id) {
  const Submitted* call = find(message_id);
  if (call == nullptr) throw Error("so many later calls have come that this one is forgotten");
  std::optional<Response> response = call->response;
  if (response) forget(ticket_of(message_id).value());
  return response;
}

const Response& SubmittedCalls::await(ByteView message_id) {
  if (find(message_id) == nullptr) fail_as("BadIngressMessage", "This instance knows no call with that message_id.");
  for (int round = 0; round < kRoundsPerAwait; ++round) {
    if (const std::optional<Response>& response = find(message_id)->response) return *response;
    clock_.tick();
  }
  fail_as("BadIngressMessage",
          fmt::format("Failed to answer to ingress 0x{} after {} rounds.", to_hex(message_id), kRoundsPerAwait));
}

Response SubmittedCalls::update(Call call) {
  const std::variant<Bytes, Reject> submitted = submit(std::move(call));
  if (const Reject* refusal = std::get_if<Reject>(&submitted)) return {*refusal, {}};
  const Bytes& message_id = std::get<Bytes>(submitted);
  await(message_id);
  return take(message_id).value();
}

Json SubmittedCalls::save() const {
  Json list = Json::array();
  std::size_t responses = 0;
  std::size_t bytes = 0;
  for (auto latest = calls_.rbegin(); latest != calls_.rend(); ++latest) {
    const auto& [ticket, call] = *latest;
    if (call.response) {
      ++responses;
      bytes += call.response->reject ? call.response->reject->message.size() : call.response->reply.size();
      if (responses > kSavedResponses || bytes > kSavedBytes) continue;
    }
    list.push_back({{"ticket", static_cast<std::uint64_t>(ticket)},
                    {"sender", base64(call.sender.bytes())},
                    {"response", call.response ? write_response(*call.response) : Json()}});
  }
  return list;
}

void SubmittedCalls::restore(const Json& list) {
  for (const Json& saved : list) {
    Submitted call{principal_member(saved, "sender"), {}};
    if (const Json* response = optional_member(saved, "response")) call.response = read_response(*response);
    const std::size_t bytes = call.response ? call.response->reply.size() : 0;
    const Ticket ticket{static_cast<std::uint64_t>(number_member(saved, "ticket"))};
    const bool is_new = calls_.emplace(ticket, std::move(call)).second;
    if (is_new) remembered_bytes_ += bytes;
  }
}

}  // namespace tally::server
