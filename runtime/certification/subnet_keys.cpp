#include "runtime/certification/subnet_keys.hpp"

#include <map>
#include <mutex>

#include "runtime/crypto/bls/hash_to_curve.hpp"
#include "runtime/crypto/ed25519.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

/// What DER puts before each kind of key: the lengths, and the identifiers of the algorithm and the curve.
constexpr std::string_view kBlsPrefix = "308182301d060d2b0601040182dc7c0503010201060c2b0601040182dc7c05030201036100";

/// Keys and signatures take a large part of a millisecond, and the same ones are wanted again and again: a query's
/// certificate changes only with the time or the certified data.
struct Memo {
  static constexpr std::size_t kSignatures = 1024;

  std::mutex mutex;
  std::map<std::uint32_t, Bytes> public_keys;
  std::map<std::pair<std::uint32_t, Hash>, Bytes> signatures;
};

Memo& memo() {
  static Memo kept;
  return kept;
}

}  // namespace

/// The secret is public anyway, so it is short, which makes signing several times faster. It is odd, so never zero.
SubnetKey::SubnetKey(ByteView name) {
  const Hash hash = sha256({bytes_of("tally subnet key"), name});
  secret_ = number_of(ByteView(hash).first(sizeof secret_)).get_ui() | 1;
}

SubnetKey SubnetKey::root() { return SubnetKey(ByteView()); }

SubnetKey SubnetKey::of(const Principal& subnet) { return SubnetKey(subnet.bytes()); }

const Bytes& SubnetKey::public_key() const {
  const std::lock_guard lock(memo().mutex);
  Bytes& key = memo().public_keys[secret_];
  if (key.empty()) key = joined({from_hex(kBlsPrefix), bls::G2::generator().times(secret_).compressed()});
  return key;
}

Bytes SubnetKey::sign(ByteView message) const {
  auto& signatures = memo().signatures;
  const std::pair request{secret_, sha256(message)};
  std::unique_lock lock(memo().mutex);
  if (const auto found = signatures.find(request); found != signatures.end()) return found->second;
  lock.unlock();
  Bytes signature = bls::hash_to_g1(message, "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_").times(secret_).compressed();
  lock.lock();
  if (signatures.size() >= Memo::kSignatures) signatures.clear();
  signatures.emplace(request, signature);
  return signature;
}

NodeKey::NodeKey(const Principal& subnet)
    : secret_(ed25519::secret_of(sha256({bytes_of("tally node key"), subnet.bytes()}))),
      public_key_(ed25519::public_key_in_der(secret_)) {}

Principal NodeKey::node() const { return self_authenticating(public_key_); }

Bytes NodeKey::sign(ByteView message) const { return ed25519::sign(secret_, message); }

Principal self_authenticating(ByteView public_key) {
  constexpr std::uint8_t kSelfAuthenticating = 2;
  return Principal::from_bytes(joined({sha224(public_key), Bytes{kSelfAuthenticating}}));
}

}  // namespace tally::runtime
