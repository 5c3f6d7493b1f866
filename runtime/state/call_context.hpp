// Calls that a canister is serving, and calls that it has made.
#pragma once

#include "runtime/state/message.hpp"

namespace tally::runtime {

/// A call or system task that has begun and is not over. It lasts across the awaits.
struct CallContext {
  /// The number that MessageRecord::call_context reports.
  u64 id = 0;
  Origin origin{};
  std::string method{};
  Lineage lineage{};
  /// The cycles that the caller attached and the canister has not accepted. They go back with the answer.
  Purse cycles{};
  /// What counter 1 starts from.
  u64 instructions = 0;
  /// Under Counter1::call_graph, the call context that this one adds its work to; or 0.
  u64 outer = 0;
  /// How many of its own calls have no response yet.
  u32 awaiting = 0;
  /// Whether the caller has its answer. A system task needs none, and so starts as answered.
  bool answered = false;

  [[nodiscard]] Message respond(Payload answer) {
    answered = true;
    return Message::response(origin, std::move(answer), std::move(cycles), lineage.ticket);
  }
  /// The request for a call that `canister` made in this context. It takes the call's method and argument.
  [[nodiscard]] Message request(const Principal& canister, OutgoingCall& call) const {
    return {.to = call.callee,
            .origin = Origin{.kind = Origin::Kind::canister, .caller = canister},
            .method = std::move(call.method),
            .payload = {std::move(call.arg)},
            .lineage = {lineage.ticket, 0, id, Chain::extend(lineage.chain, {canister, method})}};
  }
};

/// What a call sets aside until its response comes.
struct CallPrepayment {
  Purse for_response{};
  Purse for_callback{};
  /// The bytes that the call holds in the queues, on which the caller pays rent.
  u64 message_memory = 0;
};

/// A call that the canister made, and that has no response yet.
struct AwaitedCall {
  u64 call_context;
  Principal callee;
  /// The size of the method's name and the argument.
  u64 bytes;
  /// When the canister stops waiting. Zero if it waits for ever, and once the deadline has passed.
  u64 deadline;
  Callback on_reply;
  Callback on_reject;
  std::optional<Callback> on_cleanup;
  CallPrepayment prepaid;
};

}  // namespace tally::runtime
