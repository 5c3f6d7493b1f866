// The calls from users whose responses have not been collected.
#pragma once

#include <map>

#include "runtime/state/message.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

class IngressHistory {
 public:
  IngressHistory() = default;
  IngressHistory(const IngressHistory& other) : calls_(other.calls_), tickets_(other.tickets_) {}
  /// Takes the other's calls, and still issues no ticket that either has issued.
  IngressHistory& operator=(IngressHistory&& other) noexcept;

  /// Begins to track a call, and gives its ticket.
  u64 open(std::shared_ptr<RootTotals> root);
  /// Keeps the answer until it is collected, unless the ticket is void.
  void answer(u64 ticket, Payload&& answer);
  /// Voids the ticket if there is a response. Throws Error if it is void already.
  std::optional<Response> collect(u64 ticket);
  /// Voids the ticket, and gives the instructions that its call has caused.
  u64 abandon(u64 ticket);

  [[nodiscard]] bool is_answered(u64 ticket) const { return calls_.at(ticket).answer.has_value(); }
  /// Gives each ticket and its answer, if there is one, in the order of submission.
  template <typename Visit>
  void for_each_call(Visit visit) const {
    for (const auto& [ticket, call] : calls_) visit(ticket, call.answer);
  }
  template <typename Visit>
  void for_each_root(Visit visit) {
    for (auto& [ticket, call] : calls_) visit(call.root);
  }

 private:
  friend struct Stored;

  struct Ingress {
    std::shared_ptr<RootTotals> root;
    std::optional<Payload> answer;
  };

  std::map<u64, Ingress> calls_;
  u64 tickets_ = 0;
  /// The entry of the last call that was collected, which spares the next call an allocation.
  std::map<u64, Ingress>::node_type spare_;
};

}  // namespace tally::runtime
