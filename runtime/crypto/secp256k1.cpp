#include "runtime/crypto/secp256k1.hpp"

#include <secp256k1_schnorrsig.h>

namespace tally::runtime::secp256k1 {
namespace {

constexpr std::size_t kSecretBytes = 32;
constexpr std::size_t kSignatureBytes = 64;

const secp256k1_context* context() {
  static const secp256k1_context* const kContext = secp256k1_context_create(SECP256K1_CONTEXT_NONE);
  return kContext;
}

void expect(int is_done) {
  if (is_done == 0) throw Error("libsecp256k1 refuses a key");
}

void apply_taproot_tweak(secp256k1_keypair& pair, ByteView merkle_root) {
  secp256k1_xonly_pubkey internal_key;
  expect(secp256k1_keypair_xonly_pub(context(), &internal_key, nullptr, &pair));
  Hash x{};
  expect(secp256k1_xonly_pubkey_serialize(context(), x.data(), &internal_key));
  const Hash tag = sha256(bytes_of("TapTweak"));
  expect(secp256k1_keypair_xonly_tweak_add(context(), &pair, sha256({tag, tag, x, merkle_root}).data()));
}

}  // namespace

const Number& order() {
  static const Number kOrder = hex_number("fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141");
  return kOrder;
}

Bytes public_key(const Number& secret) {
  secp256k1_pubkey point;
  expect(secp256k1_ec_pubkey_create(context(), &point, big_endian(secret, kSecretBytes).data()));
  Bytes bytes(1 + kSecretBytes);
  std::size_t size = bytes.size();
  expect(secp256k1_ec_pubkey_serialize(context(), bytes.data(), &size, &point, SECP256K1_EC_COMPRESSED));
  return bytes;
}

Bytes sign_ecdsa(const Number& secret, const Hash& digest) {
  secp256k1_ecdsa_signature signature;
  expect(secp256k1_ecdsa_sign(context(), &signature, digest.data(), big_endian(secret, kSecretBytes).data(), nullptr,
                              nullptr));
  Bytes bytes(kSignatureBytes);
  expect(secp256k1_ecdsa_signature_serialize_compact(context(), bytes.data(), &signature));
  return bytes;
}

bool verify_ecdsa(ByteView key, const Hash& digest, ByteView signature) {
  secp256k1_pubkey point;
  secp256k1_ecdsa_signature parsed;
  if (key.empty() || signature.size() != kSignatureBytes) return false;
  if (secp256k1_ec_pubkey_parse(context(), &point, key.data(), key.size()) != 1) return false;
  if (secp256k1_ecdsa_signature_parse_compact(context(), &parsed, signature.data()) != 1) return false;
  // The library accepts only the lower s.
  secp256k1_ecdsa_signature_normalize(context(), &parsed, &parsed);
  return secp256k1_ecdsa_verify(context(), &parsed, digest.data(), &point) == 1;
}

Bytes sign_bip340(const Number& secret, ByteView message, std::optional<ByteView> merkle_root) {
  secp256k1_keypair pair;
  expect(secp256k1_keypair_create(context(), &pair, big_endian(secret, kSecretBytes).data()));
  if (merkle_root) apply_taproot_tweak(pair, *merkle_root);
  Bytes bytes(kSignatureBytes);
  expect(secp256k1_schnorrsig_sign_custom(context(), bytes.data(), message.data(), message.size(), &pair, nullptr));
  return bytes;
}

}  // namespace tally::runtime::secp256k1
