// An agent's request in its envelope: who sent it, and what the signatures on it allow.
#pragma once

#include <set>

#include "runtime/certification/cbor.hpp"
#include "tally/subnet.hpp"

namespace tally::server {

/// Its functions throw Error with the cause.
class Envelope {
 public:
  /// `type` is the `request_type` that the endpoint takes. Without `is_validated`, no signature or time is checked.
  /// Nothing of it may be trusted before `authenticate`.
  Envelope(ByteView body, std::string_view type, bool is_validated);

  /// Checks its signatures and delegations.
  void authenticate();

  [[nodiscard]] const runtime::Cbor& content() const { return whole_["content"]; }
  [[nodiscard]] const runtime::Hash& request_id() const { return request_id_; }
  [[nodiscard]] const Principal& sender() const { return sender_; }
  [[nodiscard]] std::uint64_t expiry() const { return expiry_; }

  /// The request must be a `call` or a `query`.
  [[nodiscard]] Call call() const;
  /// Checks that its delegations, if any, are for this canister.
  void check_target(const Principal& canister) const;
  /// Checks that neither it nor a delegation has expired.
  void check_time(std::uint64_t now) const;

 private:
  /// Gives the key that the last delegation is to.
  ByteView follow_delegations(ByteView sender_key, const runtime::Cbor::Items& chain);
  void add_restrictions(const runtime::Cbor& delegation);

  runtime::Cbor whole_;
  bool is_update_;
  bool is_validated_;
  runtime::Hash request_id_;
  Principal sender_;
  std::uint64_t expiry_;
  /// The canisters that all its delegations allow. It is empty if none of them names targets.
  std::optional<std::set<Principal>> targets_;
  std::uint64_t delegation_expiry_ = ~std::uint64_t{0};
};

}  // namespace tally::server
