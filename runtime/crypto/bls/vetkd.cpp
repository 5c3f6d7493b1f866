#include "runtime/crypto/bls/vetkd.hpp"

#include "runtime/crypto/bls/hash_to_curve.hpp"
#include "runtime/crypto/hashes.hpp"

namespace tally::runtime {
namespace {

Bytes with_length(ByteView bytes) { return joined({big_endian(bytes.size(), sizeof(std::uint64_t)), bytes}); }

}  // namespace

VetKdKey::VetKdKey(Number secret)
    : secret_(std::move(secret)), public_key_(bls::G2::generator().times(secret_).compressed()) {}

VetKdKey::VetKdKey(std::string_view name)
    : VetKdKey(bls::hash_to_scalar(bytes_of(name), "ic-crypto-vetkd-test-utils-generate-test-key")) {}

VetKdKey VetKdKey::child(ByteView input, std::string_view tag) const {
  const Number offset = bls::hash_to_scalar(joined({with_length(public_key_), with_length(input)}), tag);
  return VetKdKey(Number((secret_ + offset) % bls::group_order()));
}

VetKdKey VetKdKey::derive(ByteView canister, ByteView context) const {
  VetKdKey canister_key = child(canister, "ic-vetkd-bls12-381-g2-canister-id");
  if (context.empty()) return canister_key;
  return canister_key.child(context, "ic-vetkd-bls12-381-g2-context");
}

/// The vetKey is a BLS signature of the public key and the input, and the encryption is ElGamal's. The network draws
/// the blinding factor at random; here it is a hash, so that a run can be repeated.
Bytes VetKdKey::encrypted_key(ByteView input, const bls::G1& transport_key) const {
  const Bytes message = joined({public_key_, input});
  const bls::G1 vetkey = bls::hash_to_g1(message, "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_AUG_").times(secret_);
  const Number blinding =
      bls::hash_to_scalar(joined({vetkey.compressed(), transport_key.compressed()}), "tally-vetkd-blinding");
  return joined({bls::G1::generator().times(blinding).compressed(), bls::G2::generator().times(blinding).compressed(),
                 transport_key.times(blinding).plus(vetkey).compressed()});
}

}  // namespace tally::runtime
