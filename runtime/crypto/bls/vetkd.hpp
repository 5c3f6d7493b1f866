// Verifiably encrypted threshold key derivation, with PocketIC's master keys.
#pragma once

#include "runtime/crypto/bls/groups.hpp"

namespace tally::runtime {

class VetKdKey {
 public:
  /// The master key of that name.
  explicit VetKdKey(std::string_view name);
  [[nodiscard]] VetKdKey derive(ByteView canister, ByteView context) const;

  /// A compressed point in G2.
  [[nodiscard]] const Bytes& public_key() const { return public_key_; }
  /// The vetKey for this input, in 192 bytes that only the transport key's owner can open.
  [[nodiscard]] Bytes encrypted_key(ByteView input, const bls::G1& transport_key) const;

 private:
  explicit VetKdKey(Number secret);
  [[nodiscard]] VetKdKey child(ByteView input, std::string_view tag) const;

  Number secret_;
  Bytes public_key_;
};

}  // namespace tally::runtime
