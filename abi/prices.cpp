#include "abi/prices.hpp"

#include <algorithm>

#include "abi/limits.hpp"

namespace tally::abi {
namespace {

/// An outcall's prices are for each node, and some grow with the number of nodes.
constexpr struct {
  Cycles base = 3'000'000;
  Cycles base_for_each_node = 60'000;
  Cycles request_byte = 400;
  Cycles response_byte = 800;
} kLegacy;

constexpr struct {
  Cycles base = 1'000'000;
  Cycles request_byte = 50;
  Cycles replicated_for_each_node = 140'000;
  Cycles replicated_for_each_pair = 800;
  Cycles flexible_for_each_node = 90'000;
  Cycles response = 100'000;
  Cycles response_for_each_node = 2'000;
  Cycles raw_byte = 50;
  Cycles millisecond = 300;
  Cycles gossiped_byte = 50;
  Cycles delivered_byte = 600;
  Cycles delivered_byte_for_each_node = 10;
  /// An estimate takes a response for no shorter than the longest reject, and a flexible one carries a proof.
  u64 least_response_bytes = 1'025;
  u64 proof_bytes = 181;
} kPayAsYouGo;

Cycles divided_up(Cycles amount, Cycles parts) { return (amount + parts - 1) / parts; }

Cycles response_fee(Cycles nodes) { return kPayAsYouGo.response + kPayAsYouGo.response_for_each_node * nodes; }

/// The size of a string in CBOR, with its head. A size below 24 is in the head's first byte; any other follows it.
u64 cbor_string_bytes(u64 size) {
  if (size < 24) return 1 + size;
  if (size <= 0xff) return 2 + size;
  return (size <= 0xffff ? 3 : 5) + size;
}

}  // namespace

Cycles Tariff::call(u64 bytes, bool wasm64) const {
  return request(bytes) + transmission(limits::kPayloadBytes) + prepayment(kPrepaidForUpdate, wasm64);
}

std::optional<Cycles> Tariff::signature(std::string_view key) const {
  const auto* name = std::ranges::find(kKeyNames, key);
  if (name == kKeyNames.end()) return std::nullopt;
  const u32 holder = key_nodes[name - kKeyNames.begin()];
  if (holder == 0) return std::nullopt;
  return Tariff{.nodes = holder}.scaled(prices.signature);
}

Cycles Tariff::outcall(u64 request_bytes, u64 max_response_bytes) const {
  if (is_free) return 0;
  return nodes * (kLegacy.base + kLegacy.base_for_each_node * nodes + kLegacy.request_byte * request_bytes +
                  kLegacy.response_byte * max_response_bytes);
}

Cycles Tariff::outcall_base(const OutcallUsage& usage) const {
  if (is_free) return 0;
  const auto& price = kPayAsYouGo;
  const Cycles common = price.base + price.request_byte * usage.request_bytes;
  if (usage.kind == OutcallUsage::Kind::replicated)
    return nodes * (common + (price.replicated_for_each_node + price.replicated_for_each_pair * nodes) * nodes);
  const u32 least = usage.kind == OutcallUsage::Kind::flexible ? usage.min_responses : 1;
  return nodes * (common + price.flexible_for_each_node * nodes + response_fee(nodes) * least);
}

Cycles Tariff::outcall_node(const OutcallUsage& usage) const {
  if (is_free) return 0;
  const auto& price = kPayAsYouGo;
  // Nodes that must agree exchange only hashes. Any other sends its whole response to all.
  const u64 gossiped_bytes = usage.kind == OutcallUsage::Kind::replicated ? 0 : usage.transformed_response_bytes;
  return price.raw_byte * usage.raw_response_bytes + price.millisecond * usage.milliseconds +
         usage.transform_instructions / kReferenceNodes + price.gossiped_byte * gossiped_bytes * nodes;
}

Cycles Tariff::outcall_delivery(const OutcallUsage& usage, u32 responses, Cycles bytes) const {
  if (is_free) return 0;
  const auto& price = kPayAsYouGo;
  const Cycles delivered_byte = nodes * (price.delivered_byte + price.delivered_byte_for_each_node * nodes);
  if (usage.kind != OutcallUsage::Kind::flexible) return delivered_byte * bytes;
  const u32 further = responses - std::min(responses, usage.min_responses);
  return delivered_byte * (Cycles{price.proof_bytes} * responses + bytes) + nodes * response_fee(nodes) * further;
}

/// Each node that makes the request gets an equal allowance, for its own work and for a share of the delivery.
Cycles Tariff::outcall(const OutcallUsage& usage) const {
  OutcallUsage most = usage;
  most.transformed_response_bytes = std::max(usage.transformed_response_bytes, kPayAsYouGo.least_response_bytes);
  const Cycles base = outcall_base(usage);
  const Cycles own = outcall_node(most);
  const Cycles one_delivery = outcall_delivery(usage, 1, most.transformed_response_bytes);
  switch (usage.kind) {
    case OutcallUsage::Kind::replicated: return base + nodes * (own + divided_up(one_delivery, quorum_of(nodes)));
    case OutcallUsage::Kind::not_replicated: return base + own + one_delivery;
    case OutcallUsage::Kind::flexible: break;
  }
  const u32 total = usage.total_requests;
  if (total == 0) return base;
  const Cycles bytes = Cycles{total} * most.transformed_response_bytes;
  const Cycles delivery = usage.max_responses == 0 ? 0 : outcall_delivery(usage, total, bytes);
  return base + total * (own + divided_up(delivery, total));
}

u64 envelope_bytes(const Principal& canister, std::string_view method, u64 argument_bytes, const Principal& sender) {
  // The tag, the fields' names, the type of the request, its expiry and its nonce.
  constexpr u64 kFixedBytes = 106;
  return kFixedBytes + cbor_string_bytes(canister.bytes().size()) + cbor_string_bytes(method.size()) +
         cbor_string_bytes(argument_bytes) + cbor_string_bytes(sender.bytes().size());
}

}  // namespace tally::abi
