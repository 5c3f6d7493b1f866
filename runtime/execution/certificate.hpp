// Stand-ins of the right shape, so that canisters which pass them on can run. Nothing here is signed or verifies.
#pragma once

#include "tally/principal.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

/// A DER-encoded BLS key: the point at infinity.
ByteView placeholder_root_key();

/// CBOR with the true tree of the certified data and the time, and a signature of zeros.
Bytes unsigned_certificate(const Principal& canister, ByteView certified_data, u64 time);

}  // namespace tally::runtime
