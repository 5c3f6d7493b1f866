// The update calls that agents have sent, by their request ids.
#pragma once

#include <deque>
#include <map>

#include "runtime/crypto/hashes.hpp"
#include "tools/server/instance/clock.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// A call must be remembered until it expires, or it could be replayed. So that this takes little memory, only the
/// latest responses are kept. An older call is `done`, and is known by sixteen bytes.
class RequestStatuses {
 public:
  using RequestId = runtime::Hash;

  struct Sent {
    Principal sender;
    Principal canister;
    Principal effective_id;
    std::uint64_t expiry = 0;
  };
  struct Status {
    Sent sent;
    Ticket ticket{};
    /// The rounds that had run when it came.
    std::uint64_t round = 0;
    std::optional<Response> response{};
  };

  RequestStatuses(Subnet& subnet, const RoundClock& clock) : subnet_(subnet), clock_(clock) {}

  /// The call must not be known yet. Gives why it was refused, if it was.
  std::optional<Reject> submit(const RequestId& id, const Sent& sent, Call call);
  /// Null if the call is unknown or done.
  const Status* find(const RequestId& id);
  /// Empty unless the call is done. Otherwise, whether it was this user's.
  [[nodiscard]] std::optional<bool> is_done_for(const RequestId& id, const Principal& user) const;
  bool is_known(const RequestId& id) { return find(id) != nullptr || is_done_for(id, {}).has_value(); }

  /// A list of the calls whose responses the subnet still has to give.
  [[nodiscard]] Json save() const;
  /// Throws Error if the list is not one that `save` gave.
  void restore(const Json& list);

 private:
  /// `id` is the first bytes of the request id, and `sender` is a hash.
  struct Done {
    std::uint64_t id;
    std::uint32_t sender;
    /// In seconds, rounded up.
    std::uint32_t expiry;
  };

  void collect_responses();
  void retire_oldest();

  Subnet& subnet_;
  const RoundClock& clock_;
  std::map<RequestId, Status> statuses_;
  /// The keys of `statuses_`. The answered ones are oldest first.
  std::vector<RequestId> waiting_;
  std::deque<RequestId> answered_;
  std::size_t answered_bytes_ = 0;
  /// In the order of their ids.
  std::vector<Done> done_;
};

}  // namespace tally::server
