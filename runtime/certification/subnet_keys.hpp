// The keys with which subnets and their nodes sign. They are public test keys, and the same in every run.
#pragma once

#include "runtime/crypto/number.hpp"
#include "tally/principal.hpp"

namespace tally::runtime {

/// A BLS key, with signatures in G1. It is safe on any number of threads.
class SubnetKey {
 public:
  static SubnetKey root();
  /// The key of any subnet but the root.
  static SubnetKey of(const Principal& subnet);

  /// In DER, which has 133 bytes. It lasts as long as the process.
  [[nodiscard]] const Bytes& public_key() const;
  /// Gives a signature of 48 bytes. A message has only one, so making it again serves for checking one too.
  [[nodiscard]] Bytes sign(ByteView message) const;

 private:
  explicit SubnetKey(ByteView name);

  std::uint32_t secret_;
};

/// The Ed25519 key of a subnet's one node, which signs the answers to queries.
class NodeKey {
 public:
  explicit NodeKey(const Principal& subnet);

  /// In DER.
  [[nodiscard]] const Bytes& public_key() const { return public_key_; }
  [[nodiscard]] Principal node() const;
  [[nodiscard]] Bytes sign(ByteView message) const;

 private:
  Number secret_;
  Bytes public_key_;
};

/// The principal that a key in DER stands for.
Principal self_authenticating(ByteView public_key);

}  // namespace tally::runtime
