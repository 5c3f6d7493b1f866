// Ed25519 with a bare scalar for its secret. A derived key has no seed, which the usual functions would need.
#pragma once

#include "runtime/crypto/hashes.hpp"
#include "runtime/crypto/number.hpp"

namespace tally::runtime::ed25519 {

const Number& order();
/// The scalar that RFC 8032 makes of a seed.
Number secret_of(ByteView seed);

/// 32 bytes.
Bytes public_key(const Number& secret);
Bytes public_key_in_der(const Number& secret);
/// 64 bytes.
Bytes sign(const Number& secret, ByteView message);
bool verify(ByteView key, ByteView message, ByteView signature);

}  // namespace tally::runtime::ed25519
