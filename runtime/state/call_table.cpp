#include "runtime/state/call_table.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "runtime/state/limits.hpp"

namespace tally {
namespace {

u32 hash_of_sender(const Principal& user) {
  return static_cast<u32>(XXH3_64bits(user.bytes().data(), user.bytes().size()));
}

}  // namespace

bool RequestStatus::is_from(const Principal& user) const {
  return request ? request->sender == user : sender_hash == hash_of_sender(user);
}

namespace runtime {
namespace {

constexpr u64 kDoneGroups = 1 << 12;

u64 front_of(const RequestId& id) {
  u64 front = 0;
  std::memcpy(&front, id.data(), sizeof front);
  return front;
}

/// It rounds up. Times after 2106 all count as that year, so such a request is never forgotten.
u32 whole_seconds(u64 time) { return static_cast<u32>(std::min<u64>(time / kSecond + 1, ~u32{0})); }

u64 bytes_in(const Response& response) {
  return response.reject ? response.reject->message.size() : response.reply.size();
}

}  // namespace

void CallTable::answer(u64 ticket, Payload&& answer) {
  if (Owned* call = owned_.edit(ticket)) {
    call->answer = std::move(answer);
  } else if (const std::optional<RequestId> id = waiting_.take(ticket)) {
    keep_response(*id, std::move(answer));
  }
}

CallTable::Owned CallTable::take(u64 ticket) {
  std::optional<Owned> call = owned_.take(ticket);
  if (!call) throw Error("the ticket is void, or of another subnet");
  return std::move(*call);
}

std::optional<Response> CallTable::collect(u64 ticket) {
  if (const Owned* call = owned_.find(ticket); call != nullptr && !call->answer) return std::nullopt;
  Owned call = take(ticket);
  return Response{std::move(call.answer->reject), std::move(call.answer->bytes), call.instructions};
}

u64 CallTable::abandon(u64 ticket) { return take(ticket).instructions; }

void CallTable::publish(u64 ticket, const CallRequest& request, u64 round, u64 time) {
  if (status(request.id, round)) throw Error("a request with that id is known already");
  Owned call = take(ticket);
  time_ = time;
  published_.insert(request.id, {request, round});
  if (call.answer) return keep_response(request.id, std::move(*call.answer));
  waiting_.insert(ticket, request.id);
}

void CallTable::keep_response(const RequestId& id, Payload&& answer) {
  const auto response = std::make_shared<const Response>(Response{std::move(answer.reject), std::move(answer.bytes)});
  published_.edit_at(id).response = response;
  answered_.insert(++responses_, id);
  response_bytes_ += bytes_in(*response);
  while (answered_.size() > limits::kKeptResponses || response_bytes_ > limits::kKeptResponseBytes) retire_oldest();
}

void CallTable::retire_oldest() {
  const RequestId id = answered_.take(u64{answered_.begin()->first}).value();
  const Published call = published_.take(id).value();
  response_bytes_ -= bytes_in(*call.response);
  if (call.request.expiry < time_) return;
  std::vector<Done>& group = done_[front_of(id) % kDoneGroups];
  std::erase_if(group, [this](const Done& done) { return done.expiry < whole_seconds(time_); });
  group.reserve(group.size() + 1);
  group.push_back({front_of(id), hash_of_sender(call.request.sender), whole_seconds(call.request.expiry)});
}

std::optional<RequestStatus> CallTable::status(const RequestId& id, u64 round) const {
  if (const Published* call = published_.find(id))
    return RequestStatus{call->request, call->round != round, call->response};
  const std::vector<Done>* group = done_.find(front_of(id) % kDoneGroups);
  if (group == nullptr) return std::nullopt;
  const auto done = std::ranges::find(*group, front_of(id), &Done::id);
  return done != group->end() ? std::optional(RequestStatus{.sender_hash = done->sender}) : std::nullopt;
}

}  // namespace runtime
}  // namespace tally
