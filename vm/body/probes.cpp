#include "vm/body/probes.hpp"

#include <algorithm>
#include <cassert>

#include "vm/metering/feedback.hpp"

namespace tally::vm {
namespace {

bool is_call(Op op) { return op >= Op::call && op <= Op::return_call_indirect; }

Instr probe(ProbeKind kind, u32 index, ValType type = ValType::unknown) {
  return {.op = Op::probe, .type = type, .lane = static_cast<u8>(kind), .index = index};
}

/// Copies a body. `add` hears of each position in it, and adds that instruction's probes through its second argument.
/// They go before the instruction, but after a charge: the engines expect a function and a loop to begin with one.
template <typename Add>
Body with_additions(const Body& plain, const Add& add) {
  Body body = plain;
  body.code.clear();
  body.offsets.clear();
  for (std::size_t at = 0; at < plain.code.size(); ++at) {
    const Instr& instr = plain.code[at];
    const auto emit = [&](const Instr& added) {
      body.code.push_back(added);
      if (!plain.offsets.empty()) body.offsets.push_back(plain.offsets[at]);
    };
    if (instr.op != Op::charge) add(at, emit);
    const auto position = static_cast<u32>(body.code.size());
    if (instr.op == Op::block || instr.op == Op::loop || instr.op == Op::if_) body.blocks[instr.index].start = position;
    if (instr.op == Op::else_) body.blocks[instr.index].else_at = position;
    if (instr.op == Op::end) body.blocks[instr.index].end = position;
    emit(instr);
    if (instr.op == Op::charge) add(at, emit);
  }
  return body;
}

/// An added instruction is free. Its `value`, which it has no other use for, says so.
constexpr u64 kAdded = 1;

/// Adds a probe of a local's or a global's value. It needs room for an operand, as there is at a function's entry.
template <typename Emit>
void probe_value(Op get, u32 index, const Instr& probe, const Emit& emit) {
  emit({.op = get, .type = probe.type, .index = index, .value = kAdded});
  emit(probe);
  emit({.op = Op::drop, .type = probe.type, .value = kAdded});
}

bool is_added(const Instr& instr) {
  return (instr.op == Op::local_get || instr.op == Op::global_get || instr.op == Op::drop) && instr.value == kAdded;
}

Instr reported_value(u32 position, AllocatorFunction::Reported value, ValType type) {
  return probe(ProbeKind::reported_value, position * AllocatorFunction::kReportedValues + value, type);
}

/// Adds the probe of an allocation, if there is one at that position, and gives whether it has. Its `value` is the
/// bytes of a unit.
template <typename Emit>
bool probe_allocation(const Module& module, const Body& plain, std::size_t at, const AllocationSites& sites, u32 number,
                      const Emit& emit) {
  if (!sites.function && !sites.pointer) return false;
  const ValType type = module.memory->index_type();
  Instr count = probe(ProbeKind::length, number, type);
  count.value = 1;
  const auto is_of_pointer = [&](const Instr& instr, Op op) { return instr.op == op && instr.index == sites.pointer; };
  if (at == 0 && plain.function == sites.function) {
    count.value = module.is64() ? sizeof(u64) : sizeof(u32);
    probe_value(Op::local_get, 0, count, emit);
  } else if (at == 0 && plain.function == sites.setter) {
    probe_value(Op::local_get, 0, count, emit);
    probe_value(Op::global_get, sites.pointer.value(), probe(ProbeKind::deduction, number, type), emit);
  } else if (at >= 2 && at + 1 < plain.code.size() && plain.code[at].op == Op::i32_add && type == ValType::i32 &&
             is_of_pointer(plain.code[at - 2], Op::global_get) && plain.code[at - 1].op == Op::i32_const &&
             is_of_pointer(plain.code[at + 1], Op::global_set)) {
    emit(count);
  } else {
    return false;
  }
  return true;
}

/// The type of the integers that the instruction may be comparing; otherwise ValType::unknown.
ValType compared_type(const Instr& previous, Op op) {
  if ((op >= Op::i32_eq && op <= Op::i32_ge_u) || op == Op::i32_sub || op == Op::i32_xor) return ValType::i32;
  if ((op >= Op::i64_eq && op <= Op::i64_ge_u) || op == Op::i64_sub || op == Op::i64_xor) return ValType::i64;
  // A test for a range begins by adding the negative of its start. Small constants mostly move pointers.
  constexpr i32 kSmall = -16;
  if (op == Op::i32_add && previous.op == Op::i32_const && static_cast<i32>(previous.value) < kSmall)
    return ValType::i32;
  if (op == Op::i64_add && previous.op == Op::i64_const && static_cast<i64>(previous.value) < kSmall)
    return ValType::i64;
  return ValType::unknown;
}

bool has_type_of_memcmp(const Module& module, u32 function) {
  const FuncType& type = module.type_of(function);
  return module.memory && type.params.size() == 3 && type.results.size() == 1 && type.results[0] == ValType::i32 &&
         std::ranges::count(type.params, module.memory->index_type()) == 3;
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

Body with_probes(const Module& module, const CostModel& costs, const Body& plain, const Watched& watched) {
  u32 probes = 0;
  u32 calls = 0;
  Body body = with_additions(plain, [&](std::size_t at, const auto& emit) {
    const Instr& instr = plain.code[at];
    if (instr.op == Op::charge) {
      if (!watched.lacks_lines(plain.function)) emit(probe(ProbeKind::segment, probes));
      ++probes;
    }
    if (const ValType length = charged_length_type(module, costs, instr); length != ValType::unknown) {
      emit(probe(ProbeKind::length, probes, length));
      ++probes;
    }
    if (probe_allocation(module, plain, at, watched.allocations, probes, emit)) ++probes;
    if (is_call(instr.op)) {
      Instr site = probe(ProbeKind::call_site, plain.offsets[at]);
      if (instr.op == Op::call || instr.op == Op::call_indirect) {
        ++calls;
        site.value = calls;
      }
      emit(site);
    }
  });
  body.probes = probes;
  return body;
}

/// The parameters are noted at the entry, since the function may overwrite them.
Body with_allocator_probes(const Module& module, const Body& plain, const AllocatorFunction& function, u32 position) {
  using Kind = AllocatorFunction::Kind;
  const Instr report = probe(ProbeKind::reported_call, position);
  return with_additions(plain, [&](std::size_t at, const auto& emit) {
    const auto note_parameter = [&](AllocatorFunction::Reported value, u32 local) {
      probe_value(Op::local_get, local, reported_value(position, value, plain.locals[local]), emit);
    };
    if (at == 0) {
      if (function.kind != Kind::allocate) note_parameter(AllocatorFunction::kFirst, function.first);
      if (function.kind == Kind::free) return emit(report);
      return note_parameter(AllocatorFunction::kSize, function.size);
    }
    const Instr& instr = plain.code[at];
    const bool is_return = instr.op == Op::return_ || (instr.op == Op::br && instr.index == 0) ||
                           (instr.op == Op::end && instr.index == 0 && plain.runs_into_end(plain.blocks[0]));
    if (!is_return || function.kind == Kind::free) return;
    emit(reported_value(position, AllocatorFunction::kResult, module.type_of(plain.function).results.back()));
    emit(report);
  });
}

Body with_evaluator_probes(const Body& plain, const Evaluator& evaluator) {
  constexpr u32 kPosition = AllocatorFunction::kEvaluatorsPosition;
  return with_additions(plain, [&](std::size_t at, const auto& emit) {
    if (at != 0) return;
    for (const auto& [value, local] :
         {std::pair(AllocatorFunction::kFirst, evaluator.first), std::pair(AllocatorFunction::kSize, evaluator.second)})
      probe_value(Op::local_get, local, reported_value(kPosition, value, plain.locals[local]), emit);
    emit(probe(ProbeKind::reported_call, kPosition));
  });
}

/// A function's slots lie side by side, so that its run touches few cache lines.
Body with_visit_probes(const Body& plain) {
  u32 slot = Feedback::slot_of(plain.function);
  return with_additions(plain, [&](std::size_t at, const auto& emit) {
    if (plain.code[at].op != Op::charge) return;
    emit(probe(ProbeKind::visit, slot % Feedback::kSlots));
    ++slot;
  });
}

Body with_comparison_probes(const Module& module, const Body& plain) {
  return with_additions(plain, [&](std::size_t at, const auto& emit) {
    if (at == 0) {
      if (has_type_of_memcmp(module, plain.function)) emit(probe(ProbeKind::strings, 0, module.memory->index_type()));
    } else if (const ValType type = compared_type(plain.code[at - 1], plain.code[at].op); type != ValType::unknown) {
      emit(probe(ProbeKind::comparison, 0, type));
    }
  });
}

std::vector<Probe> probes_of(const Module& module, const CostModel& costs, u32 function,
                             const AllocationSites& allocations) {
  BodyDecoder decoder(module, costs, nullptr, BodyExtras::probes, {.allocations = allocations});
  const Body& body = decoder.decode(function);
  const std::array<u16, kOpCount> prices = costs.prices();
  std::vector<Probe> probes(body.probes);
  // A segment's first entry starts with its whole price, and keeps what no instruction in the Body accounts for: the
  // price of entering the function, and that of each `nop`.
  Probe* segment = nullptr;
  for (std::size_t at = 0; at < body.code.size(); ++at) {
    const Instr& instr = body.code[at];
    if (instr.op == Op::probe && instr.probe_kind() == ProbeKind::segment) {
      segment = &probes[instr.index];
      segment->instructions.push_back({body.offsets[at], static_cast<u32>(body.code[at - 1].value)});
    } else if (instr.op == Op::probe && instr.probe_kind() == ProbeKind::length) {
      probes[instr.index] = {true,
                             {{body.offsets[at], instr.value == 0 ? costs.per_length : 0}},
                             static_cast<u32>(instr.value),
                             body.offsets[at]};
    } else if (instr.op != Op::probe && instr.op != Op::charge && !is_added(instr)) {
      assert(segment != nullptr);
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
