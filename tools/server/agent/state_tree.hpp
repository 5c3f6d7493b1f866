// The parts of the system state tree that an agent asks for, and who may read them.
#pragma once

#include "runtime/certification/certifier.hpp"
#include "tools/server/agent/envelope.hpp"
#include "tools/server/instance/routing.hpp"

namespace tally::server {

/// What an endpoint's path says.
struct Endpoint {
  EffectiveId effective;
  runtime::RangesAt ranges = runtime::RangesAt::subnet;
};

/// All that a certificate is made from. It is signed outside the instance's turn, so that other requests need not wait.
struct UnsignedCertificate {
  std::vector<IdRange> subnets;
  Principal signer;
  runtime::LabelledTree state{};
  std::vector<runtime::Path> paths{};
  std::uint64_t time = 0;
  runtime::RangesAt ranges{};

  [[nodiscard]] Bytes sign() &&;
};

/// The subnet that answers at an endpoint. Throws Error if there is none.
const IdRange& subnet_at(Instance& instance, const EffectiveId& effective);

/// The paths of a `read_state` request. Throws Error if there are too many, or if one is too long.
std::vector<runtime::Path> requested_paths(const Envelope& request);

/// Throws HttpError for a path that this request may not read at this endpoint.
UnsignedCertificate read_state(Instance& instance, const Endpoint& endpoint, const Envelope& request,
                               std::vector<runtime::Path> paths);

/// Such as "IC0503".
std::string error_code_text(const Reject& reject);

}  // namespace tally::server
