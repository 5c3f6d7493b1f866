// Threshold ECDSA, Schnorr and vetKD.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/crypto/bls/vetkd.hpp"
#include "runtime/crypto/derivation.hpp"
#include "runtime/crypto/ed25519.hpp"
#include "runtime/crypto/secp256k1.hpp"
#include "runtime/crypto/secp256r1.hpp"
#include "runtime/management/call.hpp"
#include "runtime/management/replies.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime::management {
namespace {

using candid::Value;

enum class Scheme : u8 { ecdsa, schnorr, vetkd };
enum class Use : u8 { public_key, secret };

struct Algorithm {
  Scheme scheme;
  /// Its case in a `key_id`.
  std::string_view name;
  /// How a replica's rejects write it.
  std::string_view label;
  /// Empty for vetKD, whose keys are derived in another way.
  std::optional<Curve> curve;
};

constexpr std::array kAlgorithms{
    Algorithm{Scheme::ecdsa, "secp256k1", "ecdsa:Secp256k1", Curve::secp256k1},
    Algorithm{Scheme::ecdsa, "secp256r1", "ecdsa:Secp256r1", Curve::secp256r1},
    Algorithm{Scheme::schnorr, "bip340secp256k1", "schnorr:Bip340Secp256k1", Curve::secp256k1},
    Algorithm{Scheme::schnorr, "ed25519", "schnorr:Ed25519", Curve::ed25519},
    Algorithm{Scheme::vetkd, "bls12_381_g2", "vetkd:Bls12_381_G2", std::nullopt},
};

struct KeyId {
  const Algorithm* algorithm;
  std::string name;

  [[nodiscard]] std::string label() const { return fmt::format("{}:{}", algorithm->label, name); }
  [[nodiscard]] bool exists(const abi::Tariff& tariff) const {
    if (algorithm->curve == Curve::secp256r1 && tariff.ecdsa_curves < 2) return false;
    return tariff.signature(name).has_value();
  }
};

std::vector<std::string> existing_keys(const abi::Tariff& tariff) {
  std::vector<std::string> labels;
  for (const Algorithm& algorithm : kAlgorithms) {
    for (const std::string_view name : abi::kKeyNames) {
      const KeyId key{&algorithm, std::string(name)};
      if (key.exists(tariff)) labels.push_back(key.label());
    }
  }
  std::ranges::sort(labels);
  return labels;
}

/// A replica sends the call to the subnet that holds the key, and so calls it unroutable if none does.
KeyId read_key_id(ManagementCall& call, Scheme scheme, Use use) {
  const Argument key_id = call.argument()["key_id"];
  const Argument given = key_id[scheme == Scheme::schnorr ? "algorithm" : "curve"];
  const auto* algorithm = std::ranges::find_if(
      kAlgorithms, [&](const Algorithm& known) { return known.scheme == scheme && given.is(known.name); });
  if (algorithm == kAlgorithms.end()) given.fail("it is none that the method has");
  KeyId key{algorithm, key_id["name"].text()};
  const abi::Tariff& tariff = call.own_subnet().tariff;
  if (key.exists(tariff)) return key;
  const bool is_secret = use == Use::secret;
  refuse(ErrorCode::canister_not_found,
         R"(Unable to route management canister request {}: ChainKeyError("Requested unknown {}threshold key: {}, )"
         R"(existing {}keys: [{}]"))",
         call.request().method, is_secret ? "or disabled " : "", key.label(), is_secret ? "enabled " : "",
         fmt::join(existing_keys(tariff), ", "));
}

/// Anyone may ask for any canister's public key, but only for its own secret.
Principal owner(ManagementCall& call, Use use) {
  if (use == Use::secret) return call.caller();
  const std::optional<Argument> named = call.argument().optional("canister_id");
  return named ? named->principal() : call.caller();
}

ExtendedKey derived_key(ManagementCall& call, const KeyId& key, Use use) {
  const Argument given = call.argument()["derivation_path"];
  const std::vector<Argument> elements = given.items();
  if (elements.size() > limits::kDerivationPathElements)
    given.fail(fmt::format("it has more than {} elements", limits::kDerivationPathElements));
  const Principal canister = owner(call, use);
  std::vector<ByteView> path{canister.bytes()};
  for (const Argument& element : elements) path.push_back(element.blob());
  return derive_key(*key.algorithm->curve, key.name, path);
}

VetKdKey derived_vetkd_key(ManagementCall& call, const KeyId& key, Use use) {
  const Principal canister = owner(call, use);
  return VetKdKey(key.name).derive(canister.bytes(), call.argument()["context"].blob());
}

/// Takes the fee for using the key. Call it after every check, since a refused request gets all of its cycles back.
void pay_for(ManagementCall& call, const KeyId& key) {
  const HostSubnet& host_subnet = call.own_subnet();
  if (host_subnet.range.kind == SubnetKind::nns) return;
  const Cycles fee = *host_subnet.tariff.signature(key.name);
  call.expect_attached(fee);
  call.subnet().account_of(call.caller()).charge(call.request().cycles, fee, CyclesCause::signatures);
}

Outcome extended_public_key(ManagementCall& call, Scheme scheme) {
  const ExtendedKey key = derived_key(call, read_key_id(call, scheme, Use::public_key), Use::public_key);
  return typed_reply("extended_key", Value::record({{"public_key", Value::blob(key.public_key)},
                                                    {"chain_code", Value::blob(key.chain_code)}}));
}

Outcome signature_reply(ByteView signature) {
  return typed_reply("signature", Value::record({{"signature", Value::blob(signature)}}));
}

std::optional<ByteView> read_merkle_root(ManagementCall& call, const KeyId& key) {
  const std::optional<Argument> aux = call.argument().optional("aux");
  if (!aux) return std::nullopt;
  const ByteView root = (*aux)["bip341"]["merkle_root_hash"].blob();
  if (key.algorithm->curve == Curve::ed25519)
    refuse(ErrorCode::canister_rejected_message, "Schnorr algorithm Ed25519 does not support aux input");
  if (!root.empty() && root.size() != sizeof(Hash))
    refuse(ErrorCode::canister_rejected_message, "Invalid aux field for Bip340Secp256k1");
  return root;
}

}  // namespace

Outcome ecdsa_public_key(ManagementCall& call) { return extended_public_key(call, Scheme::ecdsa); }

Outcome sign_with_ecdsa(ManagementCall& call) {
  const Argument given = call.argument()["message_hash"];
  if (given.blob().size() != sizeof(Hash)) given.fail("it must have 32 bytes");
  const Hash digest = hash_in(given.blob());
  const KeyId key = read_key_id(call, Scheme::ecdsa, Use::secret);
  const Number secret = derived_key(call, key, Use::secret).secret;
  pay_for(call, key);
  if (key.algorithm->curve == Curve::secp256r1) return signature_reply(secp256r1::sign_ecdsa(secret, digest));
  return signature_reply(secp256k1::sign_ecdsa(secret, digest));
}

Outcome schnorr_public_key(ManagementCall& call) { return extended_public_key(call, Scheme::schnorr); }

Outcome sign_with_schnorr(ManagementCall& call) {
  const ByteView message = call.argument()["message"].blob();
  const KeyId key = read_key_id(call, Scheme::schnorr, Use::secret);
  const std::optional<ByteView> merkle_root = read_merkle_root(call, key);
  const Number secret = derived_key(call, key, Use::secret).secret;
  pay_for(call, key);
  if (key.algorithm->curve == Curve::ed25519) return signature_reply(ed25519::sign(secret, message));
  return signature_reply(secp256k1::sign_bip340(secret, message, merkle_root));
}

Outcome vetkd_public_key(ManagementCall& call) {
  const VetKdKey key = derived_vetkd_key(call, read_key_id(call, Scheme::vetkd, Use::public_key), Use::public_key);
  return typed_reply("vetkd_key", Value::record({{"public_key", Value::blob(key.public_key())}}));
}

Outcome vetkd_derive_key(ManagementCall& call) {
  const ByteView input = call.argument()["input"].blob();
  const KeyId key = read_key_id(call, Scheme::vetkd, Use::secret);
  const std::optional<bls::G1> transport_key = bls::decompress_g1(call.argument()["transport_public_key"].blob());
  if (!transport_key) refuse(ErrorCode::canister_rejected_message, "The provided transport public key is invalid.");
  const VetKdKey derived = derived_vetkd_key(call, key, Use::secret);
  pay_for(call, key);
  const Bytes encrypted = derived.encrypted_key(input, *transport_key);
  return typed_reply("encrypted_key", Value::record({{"encrypted_key", Value::blob(encrypted)}}));
}

}  // namespace tally::runtime::management
