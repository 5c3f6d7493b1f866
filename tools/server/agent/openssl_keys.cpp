#include "tools/server/agent/openssl_keys.hpp"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <array>
#include <memory>
#include <new>

namespace tally::server {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

bool verify(const char* algorithm, OSSL_PARAM* key_parts, ByteView message, ByteView signature) {
  const Owned<EVP_PKEY_CTX> maker(EVP_PKEY_CTX_new_from_name(nullptr, algorithm, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* made = nullptr;
  if (maker && EVP_PKEY_fromdata_init(maker.get()) == 1)
    EVP_PKEY_fromdata(maker.get(), &made, EVP_PKEY_PUBLIC_KEY, key_parts);
  const Owned<EVP_PKEY> key(made, EVP_PKEY_free);
  const Owned<EVP_MD_CTX> checker(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool is_valid =
      key && checker && EVP_DigestVerifyInit(checker.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestVerify(checker.get(), signature.data(), signature.size(), message.data(), message.size()) == 1;
  ERR_clear_error();
  return is_valid;
}

/// Empty if the signature has the wrong size.
Bytes to_der(ByteView side_by_side) {
  constexpr int kNumberBytes = 32;
  if (side_by_side.size() != 2 * kNumberBytes) return {};
  const Owned<ECDSA_SIG> signature(ECDSA_SIG_new(), ECDSA_SIG_free);
  if (!signature) throw std::bad_alloc();
  BIGNUM* r = BN_bin2bn(side_by_side.data(), kNumberBytes, nullptr);
  BIGNUM* s = BN_bin2bn(side_by_side.data() + kNumberBytes, kNumberBytes, nullptr);
  if (ECDSA_SIG_set0(signature.get(), r, s) != 1) throw std::bad_alloc();
  Bytes der(i2d_ECDSA_SIG(signature.get(), nullptr));
  std::uint8_t* end = der.data();
  i2d_ECDSA_SIG(signature.get(), &end);
  return der;
}

}  // namespace

bool verify_secp256r1(ByteView key, ByteView message, ByteView signature, EcdsaForm form) {
  char curve[] = "P-256";
  Bytes point(key.begin(), key.end());
  std::array parts{OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve, 0),
                   OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size()),
                   OSSL_PARAM_construct_end()};
  if (form == EcdsaForm::der) return verify("EC", parts.data(), message, signature);
  return verify("EC", parts.data(), message, to_der(signature));
}

bool verify_rsa(ByteView modulus, ByteView exponent, ByteView message, ByteView signature) {
  // OpenSSL takes numbers in the processor's order of bytes.
  Bytes n(modulus.rbegin(), modulus.rend());
  Bytes e(exponent.rbegin(), exponent.rend());
  std::array parts{OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_RSA_N, n.data(), n.size()),
                   OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_RSA_E, e.data(), e.size()), OSSL_PARAM_construct_end()};
  return verify("RSA", parts.data(), message, signature);
}

}  // namespace tally::server
