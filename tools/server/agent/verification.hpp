// Checks the certificates and the canister signatures that tally's own subnets have made. Without a pairing it can
// check no other network's. Each function throws Error with the cause.
#pragma once

#include "runtime/certification/hash_tree.hpp"

namespace tally::server {

/// What a valid certificate says of a canister.
struct CertifiedData {
  Bytes data;
  std::uint64_t time = 0;
  /// The type of the subnet, if the certificate has a delegation. It is empty if that does not show it.
  std::optional<std::string> subnet_type;
};

CertifiedData verify_data_certificate(ByteView certificate, const Principal& canister);

struct CanisterKey {
  /// Gives nothing for a key in DER of any other algorithm.
  static std::optional<CanisterKey> from_der(ByteView der);

  void verify(ByteView message, ByteView signature) const;

  Principal canister;
  Bytes seed;
};

/// The two parts of a public key in DER.
struct KeyInfo {
  explicit KeyInfo(ByteView der);

  /// The content of the algorithm's identifier, in hexadecimal.
  std::string algorithm;
  /// A view of `der`.
  ByteView key;
};

}  // namespace tally::server
