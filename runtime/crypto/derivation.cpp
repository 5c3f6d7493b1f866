#include "runtime/crypto/derivation.hpp"

#include "runtime/crypto/ed25519.hpp"
#include "runtime/crypto/secp256k1.hpp"
#include "runtime/crypto/secp256r1.hpp"

namespace tally::runtime {
namespace {

Bytes public_key(Curve curve, const Number& secret) {
  if (curve == Curve::ed25519) return ed25519::public_key(secret);
  return curve == Curve::secp256k1 ? secp256k1::public_key(secret) : secp256r1::public_key(secret);
}

/// BIP32's step, for an element of any length. As in SLIP-10, a hash that gives no key is hashed again.
ExtendedKey ecdsa_child(Curve curve, const ExtendedKey& parent, ByteView element) {
  const Number& order = curve == Curve::secp256k1 ? secp256k1::order() : secp256r1::order();
  Bytes input = parent.public_key;
  while (true) {
    const WideHash hash = hmac_sha512(parent.chain_code, {input, element});
    const Number offset = number_of(ByteView(hash).first(sizeof(Hash)));
    const Hash chain_code = hash_in(ByteView(hash).last(sizeof(Hash)));
    const Number secret = (parent.secret + offset) % order;
    if (offset < order && secret != 0) return {secret, public_key(curve, secret), chain_code};
    input = joined({Bytes{1}, chain_code});
  }
}

/// HKDF-SHA-512 gives 96 bytes: its first block is the offset, and half of its second the chain code.
ExtendedKey ed25519_child(const ExtendedKey& parent, ByteView element) {
  const ByteView info = bytes_of("Ed25519");
  const WideHash extracted = hmac_sha512(parent.chain_code, {parent.public_key, element});
  const WideHash first = hmac_sha512(extracted, {info, Bytes{1}});
  const WideHash second = hmac_sha512(extracted, {first, info, Bytes{2}});
  const Number secret = (parent.secret + number_of(first)) % ed25519::order();
  return {secret, ed25519::public_key(secret), hash_in(ByteView(second).first(sizeof(Hash)))};
}

ExtendedKey child(Curve curve, const ExtendedKey& parent, ByteView element) {
  return curve == Curve::ed25519 ? ed25519_child(parent, element) : ecdsa_child(curve, parent, element);
}

/// The one secret from which PocketIC derives a curve's master keys.
Number first_secret(Curve curve) {
  const Bytes seed(sizeof(Hash), 42);
  if (curve == Curve::secp256k1) return number_of(sha256(seed));
  if (curve == Curve::secp256r1) return hex_number("7848b5d711bc9883996317a3f9c90269d56771005d540a19184939c9e8d0db2a");
  const WideHash hash = sha512({seed});
  return ed25519::secret_of(ByteView(hash).first(sizeof(Hash)));
}

}  // namespace

ExtendedKey derive_key(Curve curve, std::string_view name, std::span<const ByteView> path) {
  const Number secret = first_secret(curve);
  ExtendedKey key = child(curve, {secret, public_key(curve, secret)}, bytes_of(name));
  key.chain_code = {};
  for (const ByteView element : path) key = child(curve, key, element);
  return key;
}

}  // namespace tally::runtime
