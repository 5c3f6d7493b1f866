// The signatures that OpenSSL checks. Each is over the SHA-256 of the message, and a key that is not valid gives false.
#pragma once

#include "tally/basics.hpp"

namespace tally::server {

/// How the two numbers of an ECDSA signature are written.
enum class EcdsaForm : std::uint8_t { side_by_side, der };

bool verify_secp256r1(ByteView key, ByteView message, ByteView signature, EcdsaForm form);

/// With the padding of PKCS #1 v1.5. The key's two numbers are big-endian.
bool verify_rsa(ByteView modulus, ByteView exponent, ByteView message, ByteView signature);

}  // namespace tally::server
