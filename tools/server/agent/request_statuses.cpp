#include "tools/server/agent/request_statuses.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace tally::server {
namespace {

constexpr std::size_t kKeptResponses = 10'000;
constexpr std::size_t kKeptBytes = std::size_t{256} << 20;

std::uint64_t fingerprint(const RequestStatuses::RequestId& id) {
  std::uint64_t front = 0;
  std::memcpy(&front, id.data(), sizeof front);
  return front;
}

std::uint32_t fingerprint(const Principal& user) { return static_cast<std::uint32_t>(user.hash()); }

/// Times after 2106 all count as that year, so such a call is never forgotten.
std::uint32_t whole_seconds(std::uint64_t time) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(time / kSecond + 1, ~std::uint32_t{0}));
}

std::size_t size_of(const Response& response) {
  return response.reject ? response.reject->message.size() : response.reply.size();
}

}  // namespace

std::optional<Reject> RequestStatuses::submit(const RequestId& id, const Sent& sent, Call call) {
  assert(!is_known(id));
  collect_responses();
  if (answered_.size() > kKeptResponses || answered_bytes_ > kKeptBytes) retire_oldest();
  const Ticket ticket = subnet_.submit(std::move(call));
  // Nothing has run it yet, so a response now is a refusal.
  if (const std::optional<Response> refusal = subnet_.collect(ticket)) return refusal->reject;
  statuses_.emplace(id, Status{sent, ticket, clock_.rounds()});
  waiting_.push_back(id);
  return std::nullopt;
}

const RequestStatuses::Status* RequestStatuses::find(const RequestId& id) {
  collect_responses();
  const auto found = statuses_.find(id);
  return found != statuses_.end() ? &found->second : nullptr;
}

std::optional<bool> RequestStatuses::is_done_for(const RequestId& id, const Principal& user) const {
  const auto found = std::ranges::lower_bound(done_, fingerprint(id), {}, &Done::id);
  if (found == done_.end() || found->id != fingerprint(id)) return std::nullopt;
  return found->sender == fingerprint(user);
}

void RequestStatuses::collect_responses() {
  for (std::size_t i = waiting_.size(); i-- > 0;) {
    Status& status = statuses_.at(waiting_[i]);
    status.response = subnet_.collect(status.ticket);
    if (!status.response) continue;
    answered_bytes_ += size_of(*status.response);
    answered_.push_back(waiting_[i]);
    waiting_[i] = waiting_.back();
    waiting_.pop_back();
  }
}

/// Drops the oldest responses, and remembers only that their calls are done. Each merge into `done_` walks all of it,
/// so a tenth of the responses go at once.
void RequestStatuses::retire_oldest() {
  const std::uint32_t now = whole_seconds(clock_.now());
  std::erase_if(done_, [&](const Done& done) { return done.expiry < now; });
  const auto sorted = static_cast<std::ptrdiff_t>(done_.size());
  while (answered_.size() > kKeptResponses / 10 * 9 || answered_bytes_ > kKeptBytes / 10 * 9) {
    const auto oldest = statuses_.find(answered_.front());
    const Status& status = oldest->second;
    done_.push_back({fingerprint(oldest->first), fingerprint(status.sent.sender), whole_seconds(status.sent.expiry)});
    answered_bytes_ -= size_of(*status.response);
    statuses_.erase(oldest);
    answered_.pop_front();
  }
  std::ranges::sort(done_.begin() + sorted, done_.end(), {}, &Done::id);
  std::ranges::inplace_merge(done_, done_.begin() + sorted, {}, &Done::id);
}

Json RequestStatuses::save() const {
  Json list = Json::array();
  for (const RequestId& id : waiting_) {
    const Status& status = statuses_.at(id);
    list.push_back({{"id", base64(id)},
                    {"ticket", static_cast<std::uint64_t>(status.ticket)},
                    {"sender", base64(status.sent.sender.bytes())},
                    {"canister", base64(status.sent.canister.bytes())},
                    {"effective_id", base64(status.sent.effective_id.bytes())},
                    {"expiry", status.sent.expiry}});
  }
  return list;
}

void RequestStatuses::restore(const Json& list) {
  for (const Json& saved : list) {
    const Bytes id = bytes_member(saved, "id");
    if (id.size() != sizeof(RequestId)) mistyped("id", "a request id");
    const Sent sent{principal_member(saved, "sender"), principal_member(saved, "canister"),
                    principal_member(saved, "effective_id"),
                    static_cast<std::uint64_t>(number_member(saved, "expiry"))};
    const Ticket ticket{static_cast<std::uint64_t>(number_member(saved, "ticket"))};
    const bool is_new = statuses_.emplace(runtime::hash_in(id), Status{sent, ticket}).second;
    if (is_new) waiting_.push_back(runtime::hash_in(id));
  }
  // This throws for a ticket that the subnet has not issued.
  collect_responses();
}

}  // namespace tally::server
