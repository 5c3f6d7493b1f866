#include "runtime/profile/cycles.hpp"

namespace tally::profile {
namespace {

Cycles entry_fees(const MessageRecord& record, const abi::Tariff& tariff) {
  const Cycles base = tariff.prepayment(0, false);
  switch (record.entry) {
    case Entry::update:
    case Entry::query:
      if (record.parent != 0) return base;
      return base +
             tariff.ingress(abi::envelope_bytes(record.canister, record.method, record.arg_bytes, record.caller));
    case Entry::reply_callback:
    case Entry::reject_callback: return base + tariff.transmission(record.arg_bytes);
    case Entry::heartbeat:
    case Entry::global_timer:
    case Entry::on_low_wasm_memory: return base;
    default: return 0;
  }
}

}  // namespace

std::optional<Cycles> estimate_cycles(const MessageRecord& record, const abi::Tariff& tariff) {
  if (record.module && record.module->options().costs == Costs::unit) return std::nullopt;
  if (!record.replicated) return 0;
  const bool wasm64 = record.module && record.module->info().wasm64;
  return entry_fees(record, tariff) + tariff.instructions(record.instructions, wasm64) +
         tariff.request(0) * record.calls + tariff.transmission(record.call_bytes);
}

}  // namespace tally::profile
