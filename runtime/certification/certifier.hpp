// Makes the certificates of a network's subnets.
#pragma once

#include "runtime/certification/hash_tree.hpp"
#include "runtime/certification/subnet_keys.hpp"
#include "tally/subnet.hpp"

namespace tally::runtime {

/// Where a state tree has a subnet's canister ranges. Agents of different ages look in different places.
enum class RangesAt : std::uint8_t {
  /// `/subnet/ID/canister_ranges`
  subnet,
  /// `/canister_ranges/ID/FIRST`
  shards,
};

/// The root is the NNS subnet, or else the first. It signs with the root key, and delegates to the others.
class Certifier {
 public:
  /// The subnets outlast it, and there is at least one.
  explicit Certifier(std::span<const IdRange> subnets);

  [[nodiscard]] const IdRange& root() const { return *root_; }
  [[nodiscard]] bool is_root(const IdRange& subnet) const { return subnet.subnet == root_->subnet; }
  [[nodiscard]] SubnetKey key_of(const IdRange& subnet) const;

  /// These put the subnet's key and type, or its ranges, in a state tree under the given id.
  void describe(const IdRange& subnet, const Principal& id, LabelledTree& state) const;
  static void describe_ranges(const IdRange& subnet, const Principal& id, RangesAt ranges, LabelledTree& state);

  /// The subnet's certificate for these paths of the state, and for the time, which it adds.
  [[nodiscard]] Bytes certify(const IdRange& subnet, LabelledTree state, std::vector<Path> paths, std::uint64_t time,
                              RangesAt ranges) const;

  /// What `ic0.data_certificate_copy` gives.
  [[nodiscard]] Bytes data_certificate(const IdRange& subnet, const Principal& canister, ByteView certified_data,
                                       std::uint64_t time) const;

 private:
  [[nodiscard]] Cbor delegation(const IdRange& subnet, std::uint64_t time, RangesAt ranges) const;

  const IdRange* root_;
};

/// What a subnet signs.
Bytes signed_message(const HashTree& state);

}  // namespace tally::runtime
