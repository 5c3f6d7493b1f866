// The threshold keys of ECDSA and Schnorr: PocketIC's master keys, and the keys that are derived from them.
#pragma once

#include "runtime/crypto/hashes.hpp"
#include "runtime/crypto/number.hpp"

namespace tally::runtime {

/// ECDSA on secp256k1 and BIP340 have the same keys.
enum class Curve : std::uint8_t { secp256k1, secp256r1, ed25519 };

struct ExtendedKey {
  Number secret;
  Bytes public_key;
  Hash chain_code{};
};

/// The path begins with the canister's id. An empty one gives the master key of that name.
ExtendedKey derive_key(Curve curve, std::string_view name, std::span<const ByteView> path);

}  // namespace tally::runtime
