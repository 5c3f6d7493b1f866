#include "vm/metering/probes.hpp"

#include <algorithm>

namespace tally::vm {
namespace {

bool is_call(Op op) { return op >= Op::call && op <= Op::return_call_indirect; }

Instr probe(ProbeKind kind, u32 index, ValType type = ValType::unknown) {
  return {.op = Op::probe, .type = type, .lane = static_cast<u8>(kind), .index = index};
}

}  // namespace

ValType charged_length_type(const Module& module, const CostModel& costs, const Instr& instr) {
  if (costs.per_length == 0) return ValType::unknown;
  switch (instr.op) {
    case Op::memory_init:
    case Op::table_init: return ValType::i32;
    case Op::memory_copy:
    case Op::memory_fill: return module.memory->index_type();
    case Op::table_fill: return module.tables[instr.index].limits.index_type();
    case Op::table_copy:
      return module.tables[instr.value].limits.is64 ? module.tables[instr.index].limits.index_type() : ValType::i32;
    default: return ValType::unknown;
  }
}

Body with_probes(const Module& module, const CostModel& costs, const Body& plain) {
  Body body = plain;
  body.code.clear();
  body.offsets.clear();
  u32 calls = 0;
  for (std::size_t at = 0; at < plain.code.size(); ++at) {
    const Instr& instr = plain.code[at];
    const auto emit = [&](const Instr& added) {
      body.code.push_back(added);
      body.offsets.push_back(plain.offsets[at]);
    };
    if (const ValType length = charged_length_type(module, costs, instr); length != ValType::unknown)
      emit(probe(ProbeKind::length, body.probes++, length));
    if (is_call(instr.op)) {
      Instr site = probe(ProbeKind::call_site, plain.offsets[at]);
      if (instr.op == Op::call || instr.op == Op::call_indirect) site.value = ++calls;
      emit(site);
    }

    const auto position = static_cast<u32>(body.code.size());
    if (instr.op == Op::block || instr.op == Op::loop || instr.op == Op::if_) body.blocks[instr.index].start = position;
    if (instr.op == Op::else_) body.blocks[instr.index].else_at = position;
    if (instr.op == Op::end) body.blocks[instr.index].end = position;
    emit(instr);
    // The engines expect a function and a loop to begin with their charge, so the probe comes second.
    if (instr.op == Op::charge) emit(probe(ProbeKind::segment, body.probes++));
  }
  return body;
}

std::vector<Probe> probes_of(const Module& module, const CostModel& costs, u32 function) {
  BodyDecoder decoder(module, costs, nullptr, BodyExtras::probes);
  const Body& body = decoder.decode(function);
  const std::array<u16, kOpCount> prices = costs.prices();
  std::vector<Probe> probes(body.probes);
  // A segment's first entry starts with its whole price, and keeps what no instruction in the Body accounts for: the
  // price of entering the function, and that of each `nop`.
  Probe* segment = nullptr;
  for (std::size_t at = 0; at < body.code.size(); ++at) {
    const Instr& instr = body.code[at];
    const auto kind = static_cast<ProbeKind>(instr.lane);
    if (instr.op == Op::probe && kind == ProbeKind::segment) {
      segment = &probes[instr.index];
      segment->instructions.push_back({body.offsets[at], static_cast<u32>(body.code[at - 1].value)});
    } else if (instr.op == Op::probe && kind == ProbeKind::length) {
      probes[instr.index] = {true, {{body.offsets[at], costs.per_length}}};
    } else if (instr.op != Op::probe && instr.op != Op::charge) {
      const u32 wide = info(instr.op).access_bytes() != 0 && module.is64() ? costs.wide_access : 0;
      const u32 price = std::min(prices[static_cast<u16>(instr.op)] + wide, segment->instructions[0].price);
      segment->instructions[0].price -= price;
      segment->instructions.push_back({body.offsets[at], price});
    }
  }
  for (Probe& each : probes)
    std::erase_if(each.instructions, [](const Probe::Instruction& one) { return one.price == 0; });
  return probes;
}

}  // namespace tally::vm
