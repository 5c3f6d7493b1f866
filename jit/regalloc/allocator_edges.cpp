// The locals in registers across branches, calls and loops.
#include <algorithm>

#include <optional>

#include "jit/regalloc/allocator.hpp"

namespace tally::jit {
namespace {

PendingNan nans_of(vm::Op op) {
#define ARITHMETIC(shape)   \
  case vm::Op::shape##_add: \
  case vm::Op::shape##_sub: \
  case vm::Op::shape##_mul: \
  case vm::Op::shape##_div: return PendingNan::shape;
  // clang-format off
  switch (op) {
    ARITHMETIC(f32) ARITHMETIC(f64) ARITHMETIC(f32x4) ARITHMETIC(f64x2)
    default: return PendingNan::no;
  }
  // clang-format on
#undef ARITHMETIC
}

}  // namespace

void Allocator::store_locals(LocalSet locals) {
  for_each_reg(state_.dirty, [&](Reg from) {
    const u32 local = state_.local[from];
    if ((bit_of(local) & locals) == 0) return;
    code_.move(slot_of(local), place_of_local(local));
    state_.dirty &= ~bit(from);
  });
}

RegisterState Allocator::state_of(LocalSet locals) const {
  RegisterState part = state_;
  for_each_reg(state_.registers, [&](Reg which) {
    if ((bit_of(state_.local[which]) & locals) == 0) part.registers &= ~bit(which);
  });
  part.dirty &= part.registers;
  return part;
}

void Allocator::add_loop_locals(RegisterState& state, LocalSet wanted) const {
  for_each_reg(loop_head_.registers & ~state.registers, [&](Reg home) {
    const u32 local = loop_head_.local[home];
    if ((bit_of(local) & wanted & ~cached_locals_) == 0) return;
    state.registers |= bit(home);
    state.dirty |= loop_head_.dirty & bit(home);
    state.local[home] = local;
  });
}

void Allocator::plan_edge(const RegisterState& target, LocalSet live, Moves& moves) const {
  LocalSet may_stay_dirty = 0;
  for_each_reg(target.registers, [&](Reg to) {
    const u32 local = target.local[to];
    if ((target.dirty & bit(to)) != 0) may_stay_dirty |= bit_of(local);
    if (locals_[local].reg != to) moves.add(reg(to), place_of_local(local));
  });
  for_each_reg(state_.dirty, [&](Reg from) {
    const u32 local = state_.local[from];
    if ((bit_of(local) & live & ~may_stay_dirty) != 0) moves.add(slot_of(local), place_of_local(local));
  });
}

void Allocator::adopt(const RegisterState& state) {
  for_each_reg(state_.registers, [&](Reg from) { locals_[state_.local[from]].reg = no_reg; });
  state_ = state;
  state_.pending_nans = {};
  cached_locals_ = 0;
  for_each_reg(state.registers, [&](Reg to) { bind(state.local[to], to, false); });
  pending_nans_ = state.pending_nans;
}

void Allocator::prefer(const RegisterState& state) {
  for_each_reg(state.registers, [&](Reg home) {
    if ((bit_of(state.local[home]) & loop_locals_) == 0) locals_[state.local[home]].home = home;
  });
}

LocalSet Allocator::of_class(LocalSet locals, RegSet registers) const {
  LocalSet found = 0;
  for (; locals != 0; locals &= locals - 1) {
    const u32 index = std::countr_zero(locals);
    if (registers_for(locals_[liveness_.locals[index]].type) == registers) found |= LocalSet{1} << index;
  }
  return found;
}

/// Of these locals, the `count` that the loop uses most.
LocalSet Allocator::heaviest(LocalSet locals, int count, u32 loop) {
  if (std::popcount(locals) <= count) return locals;
  const Liveness::Weights weights = liveness_.weigh(*body_, body_->blocks[loop]);
  while (locals != 0 && std::popcount(locals) > count) {
    u32 lightest = std::countr_zero(locals);
    for (LocalSet rest = locals; rest != 0; rest &= rest - 1) {
      if (weights[std::countr_zero(rest)] < weights[lightest]) lightest = std::countr_zero(rest);
    }
    locals &= ~(LocalSet{1} << lightest);
  }
  return locals;
}

/// Adds the locals to the head, each in one of `registers`: the one that it has, if possible.
void Allocator::give_homes(RegisterState& head, LocalSet locals, RegSet registers, LocalSet dirty) const {
  for (const bool is_first_pass : {true, false}) {
    for (LocalSet rest = locals; rest != 0; rest &= rest - 1) {
      const u32 local = liveness_.locals[std::countr_zero(rest)];
      const RegSet free = registers & ~head.registers;
      Reg home = locals_[local].reg;
      if ((free & bit(home)) == 0) {
        if (is_first_pass) continue;
        home = (free & bit(locals_[local].home)) != 0 ? locals_[local].home : first_of(free);
      }
      assert(home != no_reg);
      head.registers |= bit(home);
      head.local[home] = local;
      if ((dirty & bit_of(local)) != 0) head.dirty |= bit(home);
      locals &= ~bit_of(local);
    }
  }
}

/// A sum that starts at zero, and to which the loop gives nothing but results of arithmetic, has no NaN whose bits must
/// be kept. So it can be made canonical once, after the loop.
void Allocator::leave_nans_pending(RegisterState& head, const vm::Block& loop) const {
  // Nested loops would take quadratic time.
  constexpr u32 kLongestLoop = 1024;
  if (!optimisations_.has(Optimisation::pending_nans) || loop.end - loop.start > kLongestLoop) return;
  for_each_reg(head.dirty & kVectorRegs, [&](Reg home) {
    const u32 local = head.local[home];
    if (state_.proven.pointers[std::countr_zero(bit_of(local))] != Pointer{Pointer::kZero}) return;
    std::optional<PendingNan> shape;
    for (u32 at = loop.start; at < loop.end && shape != PendingNan::no; ++at) {
      const vm::Instr& instr = body_->code[at];
      if (!names_local(instr.op) || instr.op == vm::Op::local_get || instr.index != local) continue;
      const PendingNan written = nans_of(body_->code[at - 1].op);
      shape = shape.value_or(written) == written ? written : PendingNan::no;
    }
    head.pending_nans[home] = shape.value_or(PendingNan::no);
  });
}

/// Every round of the loop starts with this state, so it holds the locals that the loop uses most.
RegisterState Allocator::plan_loop(u32 block) {
  constexpr int kLeftForOperands = 2;
  const BlockFacts& facts = liveness_.blocks[block];
  const Demand& demand = facts.at_label;
  const LocalSet used = facts.read | facts.written;
  RegisterState head{.proven = state_.proven};
  head.proven.forget(facts.written);
  if (!optimisations_.has(Optimisation::loop_registers)) return head;
  LocalSet dirty_now = 0;
  for_each_reg(state_.dirty, [&](Reg which) { dirty_now |= bit_of(state_.local[which]); });

  for (const RegSet registers : {kGeneralRegs, kVectorRegs}) {
    const LocalSet relevant = of_class(demand.live | facts.written, registers);
    // Locals that live only inside a round need registers too, though seldom all at once.
    const int transient = std::popcount(facts.written & relevant & ~demand.live);
    const int room = std::popcount(registers) - kLeftForOperands - std::min(transient, 1);
    LocalSet chosen = heaviest(relevant & demand.wanted & used, room, block);
    // Locals that only pass through the loop keep their registers, as far as it leaves some.
    LocalSet bystanders = facts.has_call ? 0 : cached_locals_ & relevant & demand.live & ~chosen;
    for (; bystanders != 0 && std::popcount(chosen) + transient < room; bystanders &= bystanders - 1) {
      chosen |= bystanders & -bystanders;
    }
    // What the loop only reads is stored once, before it, if the loop might have to take its register.
    const bool has_room_for_all = !facts.has_call && std::popcount(chosen) + transient <= room;
    give_homes(head, chosen, registers, facts.written | (has_room_for_all ? dirty_now : 0));
  }
  leave_nans_pending(head, body_->blocks[block]);
  return head;
}

void Allocator::set_loop(u32 block, const RegisterState* head) {
  loop_head_ = head != nullptr ? *head : RegisterState{};
  loop_reads_ = liveness_.blocks[block].read;
  loop_end_ = head != nullptr ? body_->blocks[block].end : Liveness::kNever;
  loop_locals_ = 0;
  prefer(loop_head_);
  for_each_reg(loop_head_.registers, [&](Reg home) { loop_locals_ |= bit_of(loop_head_.local[home]); });
}

}  // namespace tally::jit
