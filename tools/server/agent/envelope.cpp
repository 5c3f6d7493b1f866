#include "tools/server/agent/envelope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/certification/subnet_keys.hpp"
#include "tools/server/agent/signatures.hpp"
#include "tools/server/agent/verification.hpp"
#include "tools/server/instance/clock.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;

constexpr std::size_t kNonceBytes = 32;
constexpr std::size_t kMostDelegations = 20;
constexpr std::size_t kMostTargets = 1000;
/// Five minutes, and one more for a client whose clock is ahead.
constexpr std::uint64_t kLongestLife = 360'000'000'000;

/// `what` begins the error's message.
void check_signed(std::string_view what, ByteView key, std::string_view domain, ByteView message,
                  ByteView signature) try {
  check_signature(key, runtime::joined({runtime::domain_separator(domain), message}), signature);
} catch (const Error& error) {
  throw Error(fmt::format("Invalid {}: {}", what, error.what()));
}

void check_sender_info(const Cbor& info, ByteView sender_key) {
  const std::optional<CanisterKey> key = CanisterKey::from_der(sender_key);
  if (!key || key->canister != info["signer"].as_principal())
    throw Error("Invalid sender info: its signer is not the canister of the sender's key");
  check_signed("sender info", sender_key, "ic-sender-info", info["info"].as_bytes(), info["sig"].as_bytes());
}

Bytes copy_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace

Envelope::Envelope(ByteView body, std::string_view type, bool is_validated)
    : whole_(Cbor::decode(body)),
      is_update_(type == "call"),
      is_validated_(is_validated),
      request_id_(content().hash()),
      sender_(content()["sender"].as_principal()),
      expiry_(content()["ingress_expiry"].as_number()) {
  if (content()["request_type"].as_text() != type) throw Error(fmt::format("'request_type' must be '{}' here", type));
  const Cbor* nonce = content().find("nonce");
  if (nonce != nullptr && nonce->as_bytes().size() > kNonceBytes)
    throw Error(fmt::format("'nonce' has more than {} bytes", kNonceBytes));
}

void Envelope::authenticate() {
  if (!is_validated_) return;
  const Cbor* info = content().find("sender_info");
  const Cbor* chain = whole_.find("sender_delegation");
  const Cbor* key = whole_.find("sender_pubkey");
  const Cbor* signature = whole_.find("sender_sig");
  if (sender_ == Principal::anonymous()) {
    if (key == nullptr && signature == nullptr && chain == nullptr && info == nullptr) return;
    throw Error("Invalid signature: an anonymous request may have no key, signature, delegation or sender info");
  }
  if (key == nullptr || signature == nullptr)
    throw Error(fmt::format("Missing signature from user: {}", sender_.text()));
  const ByteView sender_key = key->as_bytes();
  if (runtime::self_authenticating(sender_key) != sender_)
    throw Error(fmt::format("The user id {} does not match the public key", sender_.text()));
  const ByteView signing_key = chain != nullptr ? follow_delegations(sender_key, chain->items()) : sender_key;
  check_signed("signature", signing_key, "ic-request", request_id_, signature->as_bytes());
  if (info != nullptr) check_sender_info(*info, sender_key);
}

ByteView Envelope::follow_delegations(ByteView sender_key, const Cbor::Items& chain) {
  if (chain.size() > kMostDelegations)
    throw Error(
        fmt::format("Invalid delegation: the chain has {} links, and may have {}", chain.size(), kMostDelegations));
  std::set<std::string_view> keys{text_of(sender_key)};
  ByteView key = sender_key;
  for (const Cbor& link : chain) {
    const Cbor& delegation = link["delegation"];
    check_signed("delegation", key, "ic-request-auth-delegation", delegation.hash(), link["signature"].as_bytes());
    key = delegation["pubkey"].as_bytes();
    if (!keys.insert(text_of(key)).second) throw Error("Invalid delegation: the chain has a key twice");
    add_restrictions(delegation);
  }
  return key;
}

void Envelope::add_restrictions(const Cbor& delegation) {
  delegation_expiry_ = std::min(delegation_expiry_, delegation["expiration"].as_number());
  const Cbor* permissions = delegation.find("permissions");
  if (permissions != nullptr && permissions->as_text() != "all") {
    if (permissions->as_text() != "queries")
      throw Error("Invalid delegation: 'permissions' must be 'all' or 'queries'");
    if (is_update_) throw Error("Invalid delegation: it permits only queries");
  }
  const Cbor* targets = delegation.find("targets");
  if (targets == nullptr) return;
  if (targets->items().size() > kMostTargets)
    throw Error(fmt::format("Invalid delegation: it has more than {} targets", kMostTargets));
  std::set<Principal> allowed;
  for (const Cbor& target : targets->items()) {
    const Principal canister = target.as_principal();
    if (!targets_ || targets_->contains(canister)) allowed.insert(canister);
  }
  targets_ = std::move(allowed);
}

Call Envelope::call() const {
  const Cbor& fields = content();
  Call call{fields["canister_id"].as_principal(), std::string(fields["method_name"].as_text()),
            copy_of(fields["arg"].as_bytes()), sender_};
  if (const Cbor* info = fields.find("sender_info")) {
    call.sender_info = copy_of((*info)["info"].as_bytes());
    call.sender_info_signer = copy_of((*info)["signer"].as_bytes());
  }
  return call;
}

void Envelope::check_target(const Principal& canister) const {
  if (targets_ && !targets_->contains(canister))
    throw Error(fmt::format("Canister '{}' is not one of the delegation targets.", canister.text()));
}

/// Agents know the first words of these errors, and then ask for the network's time.
void Envelope::check_time(std::uint64_t now) const {
  if (!is_validated_ || (!is_update_ && sender_ == Principal::anonymous())) return;
  const std::uint64_t latest = time_after(now, kLongestLife);
  if (expiry_ < now || expiry_ > latest) {
    throw Error(fmt::format(
        "Invalid request expiry: it is {} ns after 1970, and must be from {} to {}. The network's clock follows the "
        "wall's only in live mode",
        expiry_, now, latest));
  }
  if (delegation_expiry_ < now) {
    throw Error(fmt::format("Invalid delegation expiry: it ended {} ns after 1970, and the time is {}",
                            delegation_expiry_, now));
  }
}

}  // namespace tally::server
