// Hashing to BLS12-381, as RFC 9380 defines it with SHA-256. `tag` is the domain separation tag, of up to 255 bytes.
#pragma once

#include "runtime/crypto/bls/groups.hpp"

namespace tally::runtime::bls {

/// The suite BLS12381G1_XMD:SHA-256_SSWU_RO_.
G1 hash_to_g1(ByteView message, std::string_view tag);

/// To a number below the order of the groups.
Number hash_to_scalar(ByteView message, std::string_view tag);

}  // namespace tally::runtime::bls
