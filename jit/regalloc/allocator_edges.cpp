// The locals in registers across branches, calls and loops.
#include <algorithm>

#include "jit/regalloc/allocator.hpp"

namespace tally::jit {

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
  cached_locals_ = 0;
  for_each_reg(state.registers, [&](Reg to) { bind(state.local[to], to, false); });
  pending_nans_.fill(PendingNan::no);
}

void Allocator::prefer(const RegisterState& state) {
  for_each_reg(state.registers, [&](Reg home) {
    if ((bit_of(state.local[home]) & loop_locals_) == 0) locals_[state.local[home]].home = home;
  });
}

RegisterState Allocator::plan_loop(u32 block) {
  constexpr int kLeftForOperands = 2;
  const BlockFacts& facts = liveness_.blocks[block];
  const Demand& demand = facts.at_label;
  RegisterState head{.proven = state_.proven};
  head.proven.keep({~facts.written, ~facts.written});

  for (const RegSet registers : {kGeneralRegs, kVectorRegs}) {
    LocalSet of_class = 0;
    for (LocalSet rest = demand.live | facts.written; rest != 0; rest &= rest - 1) {
      const u32 index = std::countr_zero(rest);
      if (registers_for(locals_[liveness_.locals[index]].type) == registers) of_class |= LocalSet{1} << index;
    }
    // Locals that live only inside an iteration need registers too, though seldom all at once.
    const int transient = std::popcount(facts.written & of_class & ~demand.live);
    const int room = std::popcount(registers) - kLeftForOperands - std::min(transient, 1);
    LocalSet chosen = of_class & ((demand.wanted & facts.read) | (demand.wanted & facts.written));
    if (std::popcount(chosen) > room) {
      const Liveness::Weights weights = liveness_.weigh(*body_, body_->blocks[block]);
      while (std::popcount(chosen) > room) {
        u32 lightest = std::countr_zero(chosen);
        for (LocalSet rest = chosen; rest != 0; rest &= rest - 1) {
          if (weights[std::countr_zero(rest)] < weights[lightest]) lightest = std::countr_zero(rest);
        }
        chosen &= ~(LocalSet{1} << lightest);
      }
    }
    // Locals that only pass through the loop keep their registers, as far as it leaves some.
    LocalSet passing = facts.has_call ? 0 : cached_locals_ & of_class & demand.live & ~chosen;
    for (; passing != 0 && std::popcount(chosen) + transient < room; passing &= passing - 1)
      chosen |= passing & -passing;

    const bool is_calm = !facts.has_call && std::popcount(chosen) + transient <= room;
    const auto assign = [&](LocalSet locals) {
      for (; locals != 0; locals &= locals - 1) {
        const u32 local = liveness_.locals[std::countr_zero(locals)];
        const Local& state = locals_[local];
        const RegSet free = registers & ~head.registers;
        const Reg home = state.reg != no_reg ? state.reg : (free & bit(state.home)) != 0 ? state.home : first_of(free);
        head.registers |= bit(home);
        head.local[home] = local;
        // What the loop only reads is stored once, before it, if the loop might have to let go of it.
        const bool stays_dirty = is_calm && (state_.dirty & bit(state.reg)) != 0;
        if ((facts.written & bit_of(local)) != 0 || stays_dirty) head.dirty |= bit(home);
      }
    };
    assign(chosen & cached_locals_);
    assign(chosen & ~cached_locals_);
  }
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
