#include "tools/server/agent/verification.hpp"

#include <fmt/core.h>
#include <openssl/asn1.h>
#include <openssl/err.h>

#include <algorithm>

#include "runtime/certification/certifier.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

using runtime::Cbor;
using runtime::HashTree;
using runtime::Label;
using runtime::Path;
using runtime::SubnetKey;

HashTree signed_tree(const Cbor& certificate, const SubnetKey& key) {
  HashTree tree = HashTree::from_cbor(certificate["tree"]);
  if (!std::ranges::equal(certificate["signature"].as_bytes(), key.sign(signed_message(tree))))
    throw Error("the certificate's signature is not this network's");
  return tree;
}

ByteView value_at(const HashTree& tree, const Path& path, std::string_view what) {
  const HashTree::Lookup found = tree.lookup(path);
  if (found.status != HashTree::Status::found) throw Error(fmt::format("the certificate does not show {}", what));
  return found.value;
}

bool covers(const HashTree& delegation, const Principal& subnet, const Principal& canister) {
  std::vector<ByteView> shards = delegation.values_below({"canister_ranges", subnet});
  if (shards.empty()) shards = delegation.values_below({"subnet", subnet, "canister_ranges"});
  const Label id = canister;
  for (const ByteView shard : shards) {
    const Cbor ranges = Cbor::decode(shard);
    for (const Cbor& range : ranges.items()) {
      const Cbor::Items& ends = range.items();
      if (ends.size() == 2 && Label(ends[0].as_bytes()) <= id && id <= Label(ends[1].as_bytes())) return true;
    }
  }
  return false;
}

/// Takes one DER value with this tag off the front, and gives its content.
ByteView take_der(ByteView& rest, int expected_tag) {
  constexpr int kMalformed = 0x80;
  constexpr int kIndefinite = 1;
  const std::uint8_t* content = rest.data();
  long size = 0;
  int tag = 0;
  int tag_class = 0;
  const int flags =
      rest.empty() ? kMalformed : ASN1_get_object(&content, &size, &tag, &tag_class, static_cast<long>(rest.size()));
  if ((flags & (kMalformed | kIndefinite)) != 0 || tag != expected_tag || tag_class != V_ASN1_UNIVERSAL) {
    ERR_clear_error();
    throw Error("the public key is not in DER");
  }
  rest = rest.subspan(content - rest.data() + size);
  return {content, static_cast<std::size_t>(size)};
}

}  // namespace

CertifiedData verify_data_certificate(ByteView encoded, const Principal& canister) {
  const Cbor certificate = Cbor::decode(encoded);
  CertifiedData certified;
  SubnetKey key = SubnetKey::root();
  if (const Cbor* delegation = certificate.find("delegation")) {
    const Principal subnet = (*delegation)["subnet_id"].as_principal();
    const Cbor inner = Cbor::decode((*delegation)["certificate"].as_bytes());
    if (inner.find("delegation") != nullptr) throw Error("the certificate's delegation has a delegation of its own");
    const HashTree tree = signed_tree(inner, key);
    value_at(tree, {"subnet", subnet, "public_key"}, "its subnet's key");
    if (!covers(tree, subnet, canister))
      throw Error(fmt::format("the certificate's subnet does not host the canister {}", canister.text()));
    certified.subnet_type = text_of(tree.lookup({"subnet", subnet, "type"}).value);
    key = SubnetKey::of(subnet);
  }
  const HashTree tree = signed_tree(certificate, key);
  const ByteView data =
      value_at(tree, {"canister", canister, "certified_data"}, "the certified data of " + canister.text());
  certified.data.assign(data.begin(), data.end());
  certified.time = runtime::read_leb128(value_at(tree, {"time"}, "the time"));
  return certified;
}

KeyInfo::KeyInfo(ByteView der) {
  ByteView content = take_der(der, V_ASN1_SEQUENCE);
  algorithm = to_hex(take_der(content, V_ASN1_SEQUENCE));
  const ByteView bits = take_der(content, V_ASN1_BIT_STRING);
  // The first byte counts the bits that are unused.
  if (!der.empty() || !content.empty() || bits.empty() || bits[0] != 0) throw Error("the public key is not in DER");
  key = bits.subspan(1);
}

std::optional<CanisterKey> CanisterKey::from_der(ByteView der) {
  // 1.3.6.1.4.1.56387.1.2
  constexpr std::string_view kAlgorithm = "060a2b0601040183b8430102";
  const KeyInfo info(der);
  if (info.algorithm != kAlgorithm) return std::nullopt;
  if (info.key.empty() || info.key[0] >= info.key.size()) throw Error("the public key has no whole canister id");
  const ByteView seed = info.key.subspan(1 + info.key[0]);
  return CanisterKey{Principal::from_bytes(info.key.subspan(1, info.key[0])), Bytes(seed.begin(), seed.end())};
}

void CanisterKey::verify(ByteView message, ByteView encoded) const {
  const Cbor signature = Cbor::decode(encoded);
  const CertifiedData certified = verify_data_certificate(signature["certificate"].as_bytes(), canister);
  if (certified.subnet_type == "") throw Error("the certificate does not show its subnet's type");
  if (certified.subnet_type == "cloud_engine") throw Error("a canister on a cloud engine cannot sign");
  const HashTree tree = HashTree::from_cbor(signature["tree"]);
  if (!std::ranges::equal(tree.root_hash(), certified.data))
    throw Error("the signature's tree is not the one that the canister has certified");
  const HashTree::Lookup found = tree.lookup({"sig", runtime::sha256(seed), runtime::sha256(message)});
  if (found.status != HashTree::Status::found || !found.value.empty())
    throw Error("the signature's tree does not have this message under this seed");
}

}  // namespace tally::server
