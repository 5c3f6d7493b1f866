// Verifies a canister's response to `http_request` by its IC-Certificate header, in version 1 or 2.
#pragma once

#include "tools/server/http/message.hpp"

namespace tally::server {

struct Verifier {
  Principal canister;
  /// The subnet's time, which the certificate's must be near.
  std::uint64_t time = 0;

  /// Removes the headers that the network's gateways would not pass on. Throws Error with the cause.
  void verify(const Request& request, Reply& response) const;
};

}  // namespace tally::server
