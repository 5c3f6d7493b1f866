// The calls that clients have submitted to one instance, by the message ids that they were given.
#pragma once

#include <map>

#include "tools/server/instance/clock.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// Only the latest calls are remembered.
class SubmittedCalls {
 public:
  struct Submitted {
    Principal sender;
    std::optional<Response> response;
  };

  SubmittedCalls(Subnet& subnet, RoundClock& clock) : subnet_(subnet), clock_(clock) {}

  /// Gives the message id, or why the call was refused.
  std::variant<Bytes, Reject> submit(Call call);
  /// Null if it knows no such call.
  const Submitted* find(ByteView message_id);
  /// Gives the response if there is one, and then forgets the call. Throws Error if it has forgotten it already.
  std::optional<Response> take(ByteView message_id);
  /// Runs rounds until the call has its response. Throws Error if that takes too many.
  const Response& await(ByteView message_id);
  /// Submits and awaits a call of the server's own, and forgets it.
  Response update(Call call);

  /// A list of the calls whose responses the subnet still has to give, and of the latest others.
  [[nodiscard]] Json save() const;
  /// Throws Error if the list is not one that `save` gave.
  void restore(const Json& list);

 private:
  void forget(Ticket ticket);

  Subnet& subnet_;
  RoundClock& clock_;
  std::map<Ticket, Submitted> calls_;
  std::size_t remembered_bytes_ = 0;
};

}  // namespace tally::server
