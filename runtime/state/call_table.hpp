// The calls that users have made, and their responses.
#pragma once

#include <algorithm>

#include "runtime/state/message.hpp"
#include "tally/subnet.hpp"
#include "vm/support/shared_map.hpp"

namespace tally::runtime {

/// A call begins as its submitter's own, and is kept until that one collects or abandons it. One that is published
/// belongs to the table, which keeps only the latest responses. A request must be remembered until it expires, or it
/// could be replayed, so an older one is `done` and is known by sixteen bytes.
class CallTable {
 public:
  struct Owned {
    /// Which submission it was. Unlike its ticket, this is the same when a snapshot's future is run again.
    u64 ordinal = 0;
    u64 instructions = 0;
    std::optional<Payload> answer{};
  };

  /// Begins to track a call, and gives its ticket.
  u64 open(u64 instructions) {
    owned_.insert(++tickets_, {++submissions_, instructions});
    return tickets_;
  }
  void add_instructions(u64 ticket, u64 instructions) {
    if (Owned* call = owned_.edit(ticket)) call->instructions += instructions;
  }
  /// Does nothing if the ticket is void.
  void answer(u64 ticket, Payload&& answer);

  // Each of these voids the ticket, except `collect` without a response. They throw Error if it is void already.

  std::optional<Response> collect(u64 ticket);
  /// Gives the instructions that the call has caused.
  u64 abandon(u64 ticket);
  void publish(u64 ticket, const CallRequest& request, u64 round, u64 time);

  [[nodiscard]] std::optional<RequestStatus> status(const RequestId& id, u64 round) const;
  [[nodiscard]] const SharedMap<u64, Owned>& owned() const { return owned_; }

  /// From now on it issues no ticket that the other has issued.
  void issue_none_of(const CallTable& other) { tickets_ = std::max(tickets_, other.tickets_); }

 private:
  friend struct Stored;
  friend struct StoredInFormat1;

  struct Published {
    CallRequest request;
    /// The rounds that had run when it came.
    u64 round = 0;
    std::shared_ptr<const Response> response{};
  };
  /// The first bytes of the request's id, a hash of its sender, and its expiry in seconds.
  struct Done {
    u64 id = 0;
    u32 sender = 0;
    u32 expiry = 0;
  };

  Owned take(u64 ticket);
  void keep_response(const RequestId& id, Payload&& answer);
  void retire_oldest();

  SharedMap<u64, Owned> owned_;
  u64 tickets_ = 0;
  u64 submissions_ = 0;

  SharedMap<RequestId, Published> published_;
  /// Those without a response go by their tickets, and the others by the order of their responses.
  SharedMap<u64, RequestId> waiting_;
  SharedMap<u64, RequestId> answered_;
  u64 responses_ = 0;
  u64 response_bytes_ = 0;
  /// By the first bits of their ids, so that each takes little more than its own size.
  SharedMap<u64, std::vector<Done>> done_;
  /// Of the latest request. Those that had expired by then may be forgotten.
  u64 time_ = 0;
};

}  // namespace tally::runtime
