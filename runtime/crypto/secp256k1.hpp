// ECDSA and BIP340 on secp256k1. A secret is from 1 to the order less 1, and a signature has 64 bytes.
#pragma once

#include <optional>

#include "runtime/crypto/hashes.hpp"
#include "runtime/crypto/number.hpp"

namespace tally::runtime::secp256k1 {

const Number& order();
/// Compressed, in 33 bytes.
Bytes public_key(const Number& secret);

/// Of the two valid values of s, the signature has the lower.
Bytes sign_ecdsa(const Number& secret, const Hash& digest);
/// Either s is valid, since the specification asks senders for neither.
bool verify_ecdsa(ByteView key, const Hash& digest, ByteView signature);

/// With a root, which may be empty, the key first gets the Taproot tweak of BIP341.
Bytes sign_bip340(const Number& secret, ByteView message, std::optional<ByteView> merkle_root);

}  // namespace tally::runtime::secp256k1
