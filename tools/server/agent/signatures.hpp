// The signatures with which users authenticate their requests.
#pragma once

#include "tally/basics.hpp"

namespace tally::server {

/// The key is in DER, which names its scheme: Ed25519, ECDSA on either curve, WebAuthn or a canister's signature.
/// Throws Error with the cause.
void check_signature(ByteView public_key, ByteView payload, ByteView signature);

}  // namespace tally::server
