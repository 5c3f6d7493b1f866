// The Internet Computer's prices. docs/profiling.md gives their source.
#include "runtime/profile/cycles.hpp"

namespace tally::profile {
namespace {

constexpr Cycles kExecution = 5'000'000;
constexpr Cycles kWasm32Instruction = 1;
constexpr Cycles kWasm64Instruction = 2;
constexpr Cycles kIngress = 1'200'000;
constexpr Cycles kIngressByte = 2'000;
constexpr Cycles kCall = 260'000;
constexpr Cycles kCallByte = 1'000;

Cycles entry_fees(const MessageRecord& record) {
  switch (record.entry) {
    case Entry::update:
    case Entry::query:
      if (record.parent != 0) return kExecution;
      return kExecution + kIngress + kIngressByte * (record.method.size() + record.arg_bytes);
    case Entry::reply_callback:
    case Entry::reject_callback: return kExecution + kCallByte * record.arg_bytes;
    case Entry::heartbeat:
    case Entry::global_timer:
    case Entry::on_low_wasm_memory: return kExecution;
    default: return 0;
  }
}

}  // namespace

std::optional<Cycles> estimate_cycles(const MessageRecord& record) {
  if (record.module && record.module->options().costs == Costs::unit) return std::nullopt;
  if (!record.replicated) return 0;
  const bool wasm64 = record.module && record.module->info().wasm64;
  return entry_fees(record) + (wasm64 ? kWasm64Instruction : kWasm32Instruction) * record.instructions +
         kCall * record.calls + kCallByte * record.call_bytes;
}

}  // namespace tally::profile
