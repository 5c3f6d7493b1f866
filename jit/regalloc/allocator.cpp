// Operands and locals within a block. jit/regalloc/allocator_edges.cpp has what happens between blocks.
#include "jit/regalloc/allocator.hpp"

#include <algorithm>
#include <limits>

namespace tally::jit {

using vm::ValType;

void Allocator::start_function(const Plan& plan, std::size_t params) {
  const vm::Body& body = plan.body;
  body_ = &body;
  if (stack_.size() <= body.max_operands) stack_.resize(body.max_operands + 1);
  locals_.resize(body.locals.size());
  for (u32 i = 0; i < locals_.size(); ++i) locals_[i] = {.type = body.locals[i], .next_read = liveness_.first_read[i]};
  position_ = 0;
  height_ = 0;
  settled_ = 0;
  temporaries_ = 0;
  locked_ = 0;
  state_ = {};
  last_value_ = Pointer::kZero;
  cached_locals_ = 0;
  pending_nans_.fill(PendingNan::no);
  set_loop(0, nullptr);

  const Demand demand = liveness_.before[0];
  Passing passing;
  for (u32 local = 0; local < params; ++local) {
    const Arg place = passing.next(body.locals[local]);
    if (bit_of(local) != 0 && (demand.live & bit_of(local)) == 0) continue;
    if (place.is_reg() && bit_of(local) != 0) {
      bind(local, place.reg, true);
    } else {
      code_.move(slot_of(local), place);
    }
  }
  // The locals of inlined calls are cleared by instructions of their own.
  const u32 own_locals = plan.initialised_locals;
  for (u32 local = params; local < own_locals; ++local) {
    if (bit_of(local) != 0) state_.proven.pointers[std::countr_zero(bit_of(local))] = {Pointer::kZero};
  }
  const auto own_bits = std::span(liveness_.bits).subspan(params, own_locals - params);
  if (std::ranges::count(own_bits, 0) != 0) return clear_slots(params, own_locals);
  // A local starts out in a register only while that leaves some for the first operands.
  constexpr int kLeastFreeRegisters = 4;
  for (u32 local = params; local < own_locals; ++local) {
    if ((demand.live & bit_of(local)) == 0) continue;
    const RegSet free = registers_for(body.locals[local]) & ~in_use();
    if ((demand.wanted & bit_of(local)) == 0 || std::popcount(free) < kLeastFreeRegisters) {
      clear_slots(local, local + 1);
      continue;
    }
    const Arg zero = reg(first_of(free), 4);
    if (is_vector(zero.reg)) {
      code_.emit(Inst::vpxor, zero, zero, zero);
    } else {
      code_.emit(Inst::xor_, zero, zero);
    }
    bind(local, zero.reg, true);
  }
}

void Allocator::clear_slots(u32 first, u32 end) {
  constexpr i64 kMostUnrolled = 512;
  i64 from = slot_of(first).value;
  const i64 to = slot_of(end - 1).value + slot_of(end - 1).size;
  for (const u8 piece : {4, 8}) {
    if (((to - from) & piece) == 0) continue;
    code_.move(mem(rsp, from, piece), imm(0));
    from += piece;
  }
  if (from == to) return;
  const Arg zero = reg(kVectorScratch, 16);
  code_.emit(Inst::vpxor, zero, zero, zero);
  if (to - from <= kMostUnrolled) {
    for (; from < to; from += 16) code_.move(mem(rsp, from, 16), zero);
    return;
  }
  code_.move(reg(kScratch), imm(from - to));
  const Label again = code_.here();
  code_.move(indexed(rsp, kScratch, 0, to, 16), zero);
  code_.emit(Inst::add, reg(kScratch), imm(16));
  code_.jump(again, Cond::not_equal);
}

bool Allocator::is_consistent() const {
  RegSet of_operands = 0;
  for (u32 i = settled_; i < height_; ++i) {
    const Arg& at = stack_[i].at;
    if (!at.is_reg()) continue;
    if ((of_operands & bit(at.reg)) != 0 || (registers_for(stack_[i].type) & bit(at.reg)) == 0) return false;
    of_operands |= bit(at.reg);
  }
  bool locals_agree = true;
  LocalSet in_registers = 0;
  for_each_reg(state_.registers, [&](Reg which) {
    const Local& local = locals_[state_.local[which]];
    const bool may_be_dirty = bit_of(state_.local[which]) != 0;
    locals_agree &= local.reg == which && (registers_for(local.type) & bit(which)) != 0;
    locals_agree &= may_be_dirty || (state_.dirty & bit(which)) == 0;
    in_registers |= bit_of(state_.local[which]);
  });
  return locals_agree && in_registers == cached_locals_ && of_operands == temporaries_ &&
         (temporaries_ & state_.registers) == 0 && (state_.dirty & ~state_.registers) == 0 && settled_ <= height_ &&
         height_ - settled_ <= kWindow;
}

void Allocator::bind(u32 local, Reg to, bool dirty) {
  assert(locals_[local].reg == no_reg && (registers_for(locals_[local].type) & bit(to)) != 0);
  locals_[local].reg = to;
  state_.local[to] = local;
  state_.registers |= bit(to);
  state_.dirty |= dirty ? bit(to) : 0;
  cached_locals_ |= bit_of(local);
}

void Allocator::unbind(Reg from) {
  assert((state_.registers & bit(from)) != 0);
  locals_[state_.local[from]].reg = no_reg;
  cached_locals_ &= ~bit_of(state_.local[from]);
  state_.registers &= ~bit(from);
  state_.dirty &= ~bit(from);
}

void Allocator::evict(Reg from) {
  if ((state_.dirty & bit(from)) != 0) {
    canonicalise(from);
    code_.move(slot_of(state_.local[from]), place_of_local(state_.local[from]));
  }
  unbind(from);
}

void Allocator::spill(u32 height) {
  Operand& operand = stack_[height];
  const Arg from = place_of(operand);
  if (from.is_reg()) {
    canonicalise(from.reg);
    temporaries_ &= ~bit(from.reg);
  }
  operand = {.at = frame_.operand_slot(height, operand.type), .type = operand.type, .pointer = operand.pointer};
  code_.move(operand.at, from);
}

void Allocator::spill_operands(u32 kept, u32 constants) {
  for (; settled_ + kept < height_; ++settled_) {
    Operand& operand = stack_[settled_];
    if (operand.local != kNoLocal || operand.at.is_reg()) spill(settled_);
  }
  for (u32 i = height_ - constants; i < height_; ++i) spill(i);
}

void Allocator::drop(u32 count) {
  assert(count <= height_);
  for (; count != 0; --count) {
    --height_;
    if (const Arg& at = stack_[height_].at; at.is_reg()) temporaries_ &= ~bit(at.reg);
  }
  settled_ = std::min(settled_, height_);
}

void Allocator::unbind_dead_locals() {
  for (LocalSet dead = cached_locals_ & ~liveness_.before[position_].live; dead != 0; dead &= dead - 1) {
    const u32 local = liveness_.locals[std::countr_zero(dead)];
    if (!is_on_stack(local)) unbind(locals_[local].reg);
  }
}

/// How far ahead the local is read. In a loop, a read that has been passed comes again after the loop's end, and a read
/// outside the loop counts as further than any inside it. A local that a call would take from its register is furthest.
u64 Allocator::distance_to_read(u32 local) const {
  const u64 next = locals_[local].next_read;
  const LocalSet bit = bit_of(local);
  if (is_on_stack(local)) return 0;
  if (bit != 0 && (liveness_.before[position_].wanted & bit) == 0) return u64{2} * Liveness::kNever;
  if (next <= loop_end_) return next;
  return (loop_reads_ & bit) != 0 ? loop_end_ : Liveness::kNever + next / 2;
}

Reg Allocator::least_needed(RegSet candidates) const {
  Reg victim = no_reg;
  u64 furthest = 0;
  for_each_reg(candidates & state_.registers & ~locked_, [&](Reg candidate) {
    const u64 distance = distance_to_read(state_.local[candidate]);
    if (distance < furthest) return;
    victim = candidate;
    furthest = distance;
  });
  return victim;
}

/// Takes a free register if there is one, else that of the least needed local, else that of the deepest operand.
Reg Allocator::allocate(RegSet candidates, Reg preferred) {
  free_dead_locals();
  candidates &= ~locked_;
  const RegSet free = candidates & ~in_use();
  Reg chosen = preferred;
  if ((free & bit(preferred)) == 0) {
    const RegSet unclaimed = free & ~loop_head_.registers;
    chosen = first_of(unclaimed != 0 ? unclaimed : free);
  }
  if (chosen == no_reg) {
    chosen = least_needed(candidates);
    if (chosen != no_reg) evict(chosen);
  }
  for (u32 i = settled_; chosen == no_reg; ++i) {
    // No instruction locks all the registers of a class, so those that no local has belong to operands.
    assert(i < height_);
    if (!stack_[i].at.is_reg() || (candidates & bit(stack_[i].at.reg)) == 0) continue;
    chosen = stack_[i].at.reg;
    spill(i);
  }
  locked_ |= bit(chosen);
  pending_nans_[chosen] = PendingNan::no;
  return chosen;
}

/// The best register is the home of the local that the result is about to go to. The next best is that of an operand
/// that nothing else needs, since x86 computes in place.
Arg Allocator::result(ValType type, Arg a, Arg b, PendingNan shape) {
  const RegSet candidates = registers_for(type);
  free_dead_locals();
  const auto reusable = [&](const Arg& operand) { return is_disposable(operand) ? bit(operand.reg) & candidates : 0; };
  const RegSet of_a = reusable(a);
  const RegSet of_b = reusable(b);
  const Reg home = home_of_destination(body_->code[position_ + 1]);
  Reg chosen = home;
  if (((of_a | of_b | (candidates & ~in_use() & ~locked_)) & bit(home)) == 0) {
    if (of_a != 0) {
      chosen = a.reg;
    } else if (of_b != 0) {
      chosen = b.reg;
    } else {
      chosen = allocate(candidates);
    }
  }
  locked_ |= bit(chosen);
  const Arg at = reg(chosen, size_of(type));
  push(type, at);
  pending_nans_[chosen] = shape;
  return at;
}

/// Whatever holds the register moves to a free one, or else to its slot.
void Allocator::claim(Reg which) {
  assert(!is_vector(which));
  free_dead_locals();
  locked_ |= bit(which);
  if ((in_use() & bit(which)) == 0) return;
  const Reg other = first_of(kGeneralRegs & ~in_use() & ~locked_);
  if (other != no_reg) code_.move(reg(other), reg(which));
  if ((state_.registers & bit(which)) != 0) {
    if (other == no_reg) return evict(which);
    const bool dirty = (state_.dirty & bit(which)) != 0;
    unbind(which);
    return bind(state_.local[which], other, dirty);
  }
  u32 holder = settled_;
  while (holder < height_ && !stack_[holder].at.is(which)) ++holder;
  assert(holder < height_);
  if (other == no_reg) return spill(holder);
  stack_[holder].at.reg = other;
  temporaries_ ^= bit(which) | bit(other);
}

/// Loads the local into a register if it will be read again before a call, unless that would evict one that is read
/// sooner. Otherwise the instruction reads its slot.
Arg Allocator::use_local(u32 local) {
  const Local& state = locals_[local];
  if (state.reg == no_reg && (liveness_.before[position_].wanted & bit_of(local)) != 0) {
    const RegSet candidates = registers_for(state.type);
    free_dead_locals();
    if ((candidates & ~in_use() & ~locked_) == 0) {
      const Reg victim = least_needed(candidates);
      if (victim == no_reg || distance_to_read(state_.local[victim]) <= distance_to_read(local)) return slot_of(local);
    }
    bind(local, allocate(candidates, state.home), false);
    code_.move(place_of_local(local), slot_of(local));
  }
  return place_of_local(local);
}

/// A value gets its number when it is first read. Numbers run out only in a huge function, which then has more checks.
Pointer Allocator::pointer_of(u32 local) {
  if (bit_of(local) == 0) return {};
  Pointer& pointer = state_.proven.pointers[std::countr_zero(bit_of(local))];
  if (pointer.value == Pointer::kUnknown && last_value_ != std::numeric_limits<u16>::max()) pointer = {++last_value_};
  return pointer;
}

void Allocator::get_local(u32 local) {
  Local& state = locals_[local];
  state.next_read = liveness_.next_read[position_];
  const LocalSet bit = bit_of(local);
  const bool is_last = (~liveness_.before[position_ + 1].live & bit) != 0;
  if (!is_last || state.reg == no_reg || is_on_stack(local))
    return push({.local = local, .type = state.type, .pointer = pointer_of(local)});
  // The operand inherits the register, so the instruction that takes it may compute in place.
  const Arg at = place_of_local(local);
  unbind(at.reg);
  temporaries_ |= jit::bit(at.reg);
  push({.at = at, .type = state.type, .pointer = pointer_of(local)});
}

/// Gives the operands that stand for a local's old value a copy of it.
void Allocator::detach_operands(u32 local) {
  for (u32 i = settled_; i < height_; ++i) {
    Operand& operand = stack_[i];
    if (operand.local != local) continue;
    if (locals_[local].reg != no_reg) locked_ |= bit(locals_[local].reg);
    const Arg copy = temporary(operand.type);
    const Arg from = place_of_local(local);
    if (from.is_reg()) canonicalise(from.reg);
    code_.move(copy, from);
    operand = {.at = copy, .type = operand.type, .pointer = operand.pointer};
    temporaries_ |= bit(copy.reg);
    locked_ &= ~bit(copy.reg);
  }
}

void Allocator::end_inlined_call() {
  for (u32 i = settled_; i < height_; ++i) {
    if (stack_[i].local != kNoLocal && frame_.is_innermost(stack_[i].local)) detach_operands(stack_[i].local);
  }
  for_each_reg(state_.registers, [&](Reg which) {
    if (frame_.is_innermost(state_.local[which])) unbind(which);
  });
}

/// A local that liveness does not follow goes to its slot at once. Any other gets a register, if it will be read before
/// a call takes that away or if the value has one to spare.
void Allocator::set_local(u32 local) {
  Local& state = locals_[local];
  const LocalSet bit = bit_of(local);
  if (top().local == local) return drop(1);
  if (bit != 0) state_.proven.pointers[std::countr_zero(bit)] = top().pointer;
  const Arg held = place_of(top());
  const Arg value = pop(held.is_reg() && bit != 0 ? pending_nans_[held.reg] : PendingNan::no);
  detach_operands(local);
  if (state.reg != no_reg) {
    locked_ &= ~jit::bit(state.reg);
    unbind(state.reg);
  }
  state.next_read = liveness_.next_read[position_];

  const Demand& after = liveness_.before[position_ + 1];
  const bool feeds_operand = body_->code[position_].op == vm::Op::local_tee;
  if (bit != 0 && (after.live & bit) == 0 && !feeds_operand) return;
  free_dead_locals();
  if (bit == 0 || ((after.wanted & bit) == 0 && !is_disposable(value) && !feeds_operand)) {
    if (value.is_reg()) canonicalise(value.reg);
    code_.move(slot_of(local), value);
    if (is_disposable(value)) bind(local, value.reg, false);
    return;
  }
  const bool home_is_free = state.home != no_reg && ((in_use() | locked_) & jit::bit(state.home)) == 0;
  if (is_disposable(value) && !(home_is_free && (after.wanted & bit) != 0)) return bind(local, value.reg, true);
  const Arg to = reg(allocate(registers_for(state.type), state.home), value.size);
  code_.move_or_clear(to, value);
  if (value.is_reg()) pending_nans_[to.reg] = pending_nans_[value.reg];
  bind(local, to.reg, true);
}

void Allocator::tee_local(u32 local) {
  const Operand operand = top();
  set_local(local);
  if (operand.at.is_imm()) return push(operand);
  get_local(local);
}

/// Makes the register's NaNs canonical, if it is marked as having others. The test is in line, and the repair is cold.
void Allocator::canonicalise(Reg which) {
  const PendingNan shape = std::exchange(pending_nans_[which], PendingNan::no);
  if (shape == PendingNan::no) return;
  // A branch keeps the test off the value's chain of dependencies, which a blend would lengthen.
  const Arg value = reg(which, 16);
  const Arg nans = reg(kVectorScratch, 16);
  const bool is_double = shape == PendingNan::f64 || shape == PendingNan::f64x2;
  const bool is_scalar = shape == PendingNan::f32 || shape == PendingNan::f64;
  const Label repair = code_.label();
  if (is_scalar) {
    code_.emit(is_double ? Inst::vucomisd : Inst::vucomiss, value, value);
  } else {
    code_.emit(is_double ? Inst::vcmppd : Inst::vcmpps, nans, value, value, imm(predicate::kUnordered));
    code_.emit(Inst::vtestps, nans, nans);
  }
  code_.jump(repair, is_scalar ? Cond::parity : Cond::not_equal);
  const Label done = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(repair);
  const u64 half = is_double ? vm::kCanonicalNan64 : u64{vm::kCanonicalNan32} << 32 | vm::kCanonicalNan32;
  const Arg canonical = code_.constant({half, half});
  if (is_scalar) {
    code_.move(value, canonical);
  } else {
    code_.emit(Inst::vblendvps, value, value, canonical, nans);
  }
  code_.jump(done);
}

void Allocator::canonicalise_all(const RegisterState* at_label) {
  if ((in_use() & kVectorRegs) == 0) return;
  free_dead_locals();
  RegSet seen = in_use() & kVectorRegs;
  for_each_reg(at_label != nullptr ? at_label->registers & kVectorRegs : 0, [&](Reg there) {
    const u32 local = at_label->local[there];
    const Reg here = locals_[local].reg;
    if (here != no_reg && pending_nans_[here] == at_label->pending_nans[there] && !is_on_stack(local))
      seen &= ~bit(here);
  });
  for_each_reg(seen, [&](Reg which) { canonicalise(which); });
}

}  // namespace tally::jit
