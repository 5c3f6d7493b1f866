#include "runtime/state/ingress_history.hpp"

namespace tally::runtime {

IngressHistory& IngressHistory::operator=(IngressHistory&& other) noexcept {
  calls_ = std::move(other.calls_);
  tickets_ = std::max(tickets_, other.tickets_);
  return *this;
}

u64 IngressHistory::open(std::shared_ptr<RootTotals> root) {
  ++tickets_;
  if (spare_.empty()) {
    calls_[tickets_].root = std::move(root);
    return tickets_;
  }
  spare_.key() = tickets_;
  spare_.mapped().root = std::move(root);
  spare_.mapped().answer.reset();
  calls_.insert(calls_.end(), std::move(spare_));
  return tickets_;
}

void IngressHistory::answer(u64 ticket, Payload&& answer) {
  const auto call = calls_.find(ticket);
  if (call != calls_.end()) call->second.answer = std::move(answer);
}

std::optional<Response> IngressHistory::collect(u64 ticket) {
  const auto call = calls_.find(ticket);
  if (call == calls_.end()) throw Error("the ticket is void, or of another subnet");
  std::optional<Payload>& answer = call->second.answer;
  if (!answer) return std::nullopt;
  Response response{std::move(answer->reject), std::move(answer->bytes), call->second.root->instructions};
  spare_ = calls_.extract(call);
  return response;
}

u64 IngressHistory::abandon(u64 ticket) {
  const auto call = calls_.extract(ticket);
  return call.empty() ? 0 : call.mapped().root->instructions;
}

}  // namespace tally::runtime
