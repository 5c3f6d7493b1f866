#include "tools/server/agent/signatures.hpp"

#include <algorithm>

#include "runtime/crypto/ed25519.hpp"
#include "runtime/crypto/secp256k1.hpp"
#include "runtime/json/base64.hpp"
#include "tools/server/agent/openssl_keys.hpp"
#include "tools/server/agent/verification.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;

// The object identifiers in a key's DER. Those of ECDSA are of the algorithm and then of the curve.
constexpr std::string_view kEd25519 = "06032b6570";
constexpr std::string_view kSecp256k1 = "06072a8648ce3d020106052b8104000a";
constexpr std::string_view kSecp256r1 = "06072a8648ce3d020106082a8648ce3d030107";
constexpr std::string_view kCose = "060a2b0601040183b8430101";

constexpr std::uint8_t kUncompressed = 4;

ByteView uncompressed_point(ByteView key) {
  if (key.empty() || key[0] != kUncompressed) throw Error("the public key is not an uncompressed point");
  return key;
}

std::string base64url(ByteView bytes) {
  std::string text = json::base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

/// RFC 9053 and RFC 8230 number the algorithms. A key has its algorithm under 3, and its parts under -1, -2 and -3.
bool verify_with_cose_key(const Cbor& key, ByteView message, ByteView signature) {
  constexpr std::string_view kEs256 = "-7";
  constexpr std::string_view kEdDsa = "-8";
  constexpr std::string_view kRs256 = "-257";
  const std::string_view algorithm = key["3"].as_text();
  if (algorithm == kEdDsa) return runtime::ed25519::verify(key["-2"].as_bytes(), message, signature);
  if (algorithm == kRs256) return verify_rsa(key["-1"].as_bytes(), key["-2"].as_bytes(), message, signature);
  if (algorithm != kEs256) throw Error("the COSE key's algorithm is none of ES256, EdDSA and RS256");
  const Bytes point = runtime::joined({Bytes{kUncompressed}, key["-2"].as_bytes(), key["-3"].as_bytes()});
  return verify_secp256r1(point, message, signature, EcdsaForm::der);
}

/// An authenticator signs its own data and the browser's, in which the payload is the challenge.
bool verify_web_authentication(ByteView cose_key, ByteView payload, ByteView signature) {
  const Cbor assertion = Cbor::decode(signature);
  const std::string_view client_data = assertion["client_data_json"].as_text();
  if (json::text_member(json::parse_json(client_data), "challenge") != base64url(payload))
    throw Error("the WebAuthn challenge is of another message");
  const Bytes message =
      runtime::joined({assertion["authenticator_data"].as_bytes(), runtime::sha256(bytes_of(client_data))});
  return verify_with_cose_key(Cbor::decode_cose(cose_key), message, assertion["signature"].as_bytes());
}

bool verify(const KeyInfo& info, ByteView payload, ByteView signature) {
  if (info.algorithm == kEd25519) return runtime::ed25519::verify(info.key, payload, signature);
  if (info.algorithm == kSecp256k1)
    return runtime::secp256k1::verify_ecdsa(uncompressed_point(info.key), runtime::sha256(payload), signature);
  if (info.algorithm == kSecp256r1)
    return verify_secp256r1(uncompressed_point(info.key), payload, signature, EcdsaForm::side_by_side);
  if (info.algorithm == kCose) return verify_web_authentication(info.key, payload, signature);
  throw Error("the public key is of no scheme that the Internet Computer knows");
}

}  // namespace

void check_signature(ByteView public_key, ByteView payload, ByteView signature) {
  if (const auto canister_key = CanisterKey::from_der(public_key)) return canister_key->verify(payload, signature);
  if (!verify(KeyInfo(public_key), payload, signature)) throw Error("it was not made with this key for this message");
}

}  // namespace tally::server
