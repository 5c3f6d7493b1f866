#include "runtime/crypto/secp256r1.hpp"

#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include <memory>

namespace tally::runtime::secp256r1 {
namespace {

constexpr std::size_t kSecretBytes = 32;

}  // namespace

const Number& order() {
  static const Number kOrder = hex_number("ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551");
  return kOrder;
}

Bytes public_key(const Number& secret) {
  static const EC_GROUP* const kCurve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> factor(
      BN_bin2bn(big_endian(secret, kSecretBytes).data(), kSecretBytes, nullptr), BN_free);
  const std::unique_ptr<EC_POINT, decltype(&EC_POINT_free)> point(EC_POINT_new(kCurve), EC_POINT_free);
  Bytes bytes(1 + kSecretBytes);
  const bool is_done =
      factor && point && EC_POINT_mul(kCurve, point.get(), factor.get(), nullptr, nullptr, nullptr) == 1 &&
      EC_POINT_point2oct(kCurve, point.get(), POINT_CONVERSION_COMPRESSED, bytes.data(), bytes.size(), nullptr) ==
          bytes.size();
  if (!is_done) throw Error("OpenSSL cannot make a P-256 key");
  return bytes;
}

/// OpenSSL before 3.2 signs only with a random nonce, and a run of tally must be repeatable. So the nonce is a hash
/// here.
Bytes sign_ecdsa(const Number& secret, const Hash& digest) {
  const Number nonce = number_of(hmac_sha512(big_endian(secret, kSecretBytes), {digest})) % (order() - 1) + 1;
  const Bytes commitment = public_key(nonce);
  const Number r = number_of(ByteView(commitment).last(kSecretBytes)) % order();
  Number s = inverse_modulo(nonce, order()) * (number_of(digest) + r * secret) % order();
  if (2 * s > order()) s = order() - s;
  return joined({big_endian(r, kSecretBytes), big_endian(s, kSecretBytes)});
}

}  // namespace tally::runtime::secp256r1
