// ECDSA on secp256r1, which is also called P-256. Its functions are like those of secp256k1.hpp.
#pragma once

#include "runtime/crypto/hashes.hpp"
#include "runtime/crypto/number.hpp"

namespace tally::runtime::secp256r1 {

const Number& order();
Bytes public_key(const Number& secret);
Bytes sign_ecdsa(const Number& secret, const Hash& digest);

}  // namespace tally::runtime::secp256r1
