#include "runtime/crypto/ed25519.hpp"

#include <sodium/core.h>
#include <sodium/crypto_scalarmult_ed25519.h>
#include <sodium/crypto_sign_ed25519.h>

#include <algorithm>

#include "vm/support/text.hpp"

namespace tally::runtime::ed25519 {
namespace {

constexpr std::size_t kScalarBytes = 32;

bool is_sodium_ready() {
  static const bool kIsReady = sodium_init() >= 0;
  return kIsReady;
}

Bytes little_endian(const Number& scalar) {
  Bytes bytes = big_endian(scalar, kScalarBytes);
  std::ranges::reverse(bytes);
  return bytes;
}

Number scalar_of(ByteView little_endian) {
  return number_of(Bytes(little_endian.rbegin(), little_endian.rend())) % order();
}

}  // namespace

const Number& order() {
  static const Number kOrder = hex_number("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed");
  return kOrder;
}

Number secret_of(ByteView seed) {
  WideHash hash = sha512({seed});
  hash[0] &= 0xf8;
  hash[kScalarBytes - 1] &= 0x7f;
  hash[kScalarBytes - 1] |= 0x40;
  return scalar_of(ByteView(hash).first(kScalarBytes));
}

Bytes public_key(const Number& secret) {
  Bytes point(crypto_scalarmult_ed25519_BYTES);
  if (!is_sodium_ready() || crypto_scalarmult_ed25519_base_noclamp(point.data(), little_endian(secret).data()) != 0)
    throw Error("libsodium cannot make an Ed25519 key");
  return point;
}

Bytes public_key_in_der(const Number& secret) {
  return joined({from_hex("302a300506032b6570032100"), public_key(secret)});
}

Bytes sign(const Number& secret, ByteView message) {
  const Number nonce = scalar_of(sha512({little_endian(secret), message}));
  const Bytes commitment = public_key(nonce);
  const Number challenge = scalar_of(sha512({commitment, public_key(secret), message}));
  return joined({commitment, little_endian((nonce + challenge * secret) % order())});
}

bool verify(ByteView key, ByteView message, ByteView signature) {
  if (key.size() != crypto_sign_ed25519_PUBLICKEYBYTES || signature.size() != crypto_sign_ed25519_BYTES) return false;
  return is_sodium_ready() &&
         crypto_sign_ed25519_verify_detached(signature.data(), message.data(), message.size(), key.data()) == 0;
}

}  // namespace tally::runtime::ed25519
