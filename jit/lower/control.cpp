// Blocks, branches and selects. Operands beneath a block wait in their slots, so an edge carries only locals, the
// label's values and the pending charge.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

Compiler::Join& Compiler::open(u32 block) {
  const vm::Block& info = body_->blocks[block];
  values_.spill_operands(0, info.type->params.size());
  join_of_[block] = joins_.size();
  return joins_.emplace_back(Join{.block = block, .loop = loop_, .outer_loop = loop_});
}

void Compiler::open_loop(u32 block) {
  Join& loop = open(block);
  values_.canonicalise_all();
  loop.state = values_.plan_loop(block);
  loop.loop = loop_ = join_of_[block];
  values_.plan_edge(loop.state, liveness_.blocks[block].at_label.live, moves_);
  moves_.emit(code_);
  values_.adopt(loop.state);
  values_.set_loop(block, &loop.state);
  charge_loop_head(loop);
}

void Compiler::open_if(u32 block, Test test) {
  Join& join = open(block);
  test.cond = !test.cond;
  if (body_->blocks[block].else_at == 0) return branch_if(block, test);
  values_.canonicalise_all();
  join.else_label = code_.label();
  join.else_state = values_.state();
  join.else_pending = pending_;
  emit_test(test);
  code_.jump(join.else_label, test.cond);
}

void Compiler::else_arm() {
  Join& join = joins_.back();
  if (reachable_) branch(join.block);
  const vm::Block& block = body_->blocks[join.block];
  code_.bind(join.else_label);
  values_.drop(values_.height() - block.height);
  values_.adopt(join.else_state);
  for (const ValType type : block.type->params) values_.push(type, values_.operand_slot(values_.height(), type));
  pending_ = join.else_pending;
  reachable_ = true;
}

void Compiler::end(u32 block) {
  if (block == 0) return reachable_ ? branch(0) : void();
  if (join_of_[block] == 0) return;
  Join& join = joins_.back();
  if (body_->blocks[block].op == Op::loop) {
    loop_ = join.outer_loop;
    values_.set_loop(joins_[loop_].block, loop_ != 0 ? &joins_[loop_].state : nullptr);
  } else if (join.label != Label::none) {
    if (reachable_) {
      values_.canonicalise_all();
      plan_edge(join, false);
      moves_.emit(code_);
      settle(join.pending);
    }
    arrive(join);
  }
  joins_.pop_back();
}

void Compiler::arrive(const Join& join) {
  const vm::Block& block = body_->blocks[join.block];
  code_.bind(join.label);
  values_.drop(values_.height() - block.height);
  values_.adopt(join.state);
  for (const ValType type : block.type->results) {
    values_.push(type,
                 join.value != no_reg ? reg(join.value, size_of(type)) : values_.operand_slot(values_.height(), type));
  }
  pending_ = join.pending;
  reachable_ = true;
}

void Compiler::fix_label(Join& join, bool is_conditional) {
  const vm::Block& block = body_->blocks[join.block];
  const BlockFacts& facts = liveness_.blocks[join.block];
  const Instr& last = body_->code[block.end - 1];
  const bool falls_in = last.op == Op::end ? body_->blocks[last.index].continues
                                           : last.op != Op::br && last.op != Op::br_table && last.op != Op::return_ &&
                                                 last.op != Op::unreachable;
  const bool is_only_edge = facts.branches + (block.op == Op::if_ ? 1 : 0) + (falls_in ? 1 : 0) == 1;
  const Demand& demand = facts.at_label;
  // What the label does not want is stored now, unless that would put a store for a loop's exit inside the loop.
  if (!is_only_edge && is_conditional && join.loop == loop_) values_.store_locals(demand.live & ~demand.wanted);
  join.state = values_.state_of(is_only_edge ? demand.live : demand.wanted);
  if (!is_only_edge && !is_conditional && join.loop == loop_) values_.add_loop_locals(join.state, demand.wanted);
  join.label = code_.label();
  join.pending = pending_;

  if (block.type->results.size() == 1) {
    const RegSet candidates = registers_for(block.type->results[0]);
    const RegSet free = candidates & ~join.state.registers;
    const Arg now = values_.place_of(values_.top());
    const Reg home = values_.home_of_destination(body_->code[block.end + 1]);
    join.value = now.is_reg() && (free & bit(now.reg)) != 0 ? now.reg
                 : (free & bit(home)) != 0                  ? home
                                                            : first_of(free != 0 ? free : candidates);
    join.state.registers &= ~bit(join.value);
    join.state.dirty &= ~bit(join.value);
  }
  if (!is_only_edge) values_.prefer(join.state);
}

/// Leaves the edge's moves in `moves_`. Floats are canonical by now.
void Compiler::plan_edge(Join& join, bool is_conditional) {
  if (join.label == Label::none) fix_label(join, is_conditional);
  if (join.entry_price != 0) adopt_back_edge(join);
  const vm::Block& block = body_->blocks[join.block];
  if (block.op != Op::loop) join.state.proven.keep(values_.proven());
  values_.plan_edge(join.state, liveness_.blocks[join.block].at_label.live, moves_);
  const std::span<const ValType> types = block.label_types();
  for (u32 i = 0; i < types.size(); ++i) {
    const Arg to = join.value != no_reg ? reg(join.value) : values_.operand_slot(block.height + i, types[i]);
    moves_.add(to, values_.place_of(values_.top(types.size() - 1 - i)));
  }
}

/// Emits the planned edge, and changes nothing for the path that does not take it.
void Compiler::jump_to(Join& join) {
  moves_.emit(code_);
  debit(i64{pending_} - join.pending);
  code_.jump(join.label);
}

void Compiler::branch(u32 block) {
  values_.canonicalise_all();
  reachable_ = false;
  if (block == 0) return return_values();
  Join& join = joins_[join_of_[block]];
  plan_edge(join, false);
  jump_to(join);
}

void Compiler::branch_if(u32 block, Test test) {
  values_.canonicalise_all();
  Join& join = joins_[join_of_[block]];
  if (block != 0) plan_edge(join, true);
  const bool leaves_loop = join.loop != loop_;
  const bool is_back_edge = body_->blocks[block].op == Op::loop;
  if (block != 0 && moves_.empty() && (pending_ == join.pending || !leaves_loop || is_back_edge)) {
    settle(join.pending);
    emit_test(test);
    return code_.jump(join.label, test.cond);
  }

  const Label other = code_.label();
  const auto take = [&] { block == 0 ? return_values() : jump_to(join); };
  emit_test(test);
  if (is_back_edge || (block == 0 && loop_ == 0)) {
    code_.jump(other, !test.cond);
    take();
    return code_.bind(other);
  }
  code_.jump(other, test.cond);
  const Assembler::Cold cold(code_);
  code_.bind(other);
  take();
}

void Compiler::branch_table(const Instr& instr) {
  const Arg index = values_.pop_reg();
  values_.canonicalise_all();
  const std::span<const u32> blocks(&body_->targets[instr.index], instr.value);
  std::vector<Label> labels;
  labels.reserve(blocks.size());
  for (const u32 block : blocks) {
    Join& join = joins_[join_of_[block]];
    if (std::exchange(join.table_at, position_) != position_) {
      if (block != 0) plan_edge(join, false);
      join.table_label = join.label;
      if (block == 0 || !moves_.empty() || pending_ != join.pending) {
        const Assembler::Cold cold(code_);
        join.table_label = code_.here();
        block == 0 ? return_values() : jump_to(join);
      }
    }
    labels.push_back(join.table_label);
  }
  reachable_ = false;

  const Label otherwise = labels.back();
  labels.pop_back();
  constexpr std::size_t kMostCompared = 3;
  if (labels.size() <= kMostCompared) {
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] == otherwise) continue;
      code_.emit(kIdCmp, index, imm(i));
      code_.jump(labels[i], Cond::equal);
    }
    return code_.jump(otherwise);
  }
  code_.emit(kIdCmp, index, imm(labels.size()));
  code_.jump(otherwise, Cond::above_equal);
  code_.load_address(kScratch, code_.jump_table(labels));
  code_.emit(kIdJmp, indexed(kScratch, index.reg, 3, 0));
}

Compiler::Test Compiler::pop_condition() {
  const Arg value = values_.top().at.is_imm() ? values_.pop_reg() : values_.pop();
  return value.is_reg() ? Test{kIdTest, value, value, Cond::not_equal} : Test{kIdCmp, value, imm(0), Cond::not_equal};
}

/// Fuses the test into the branch or select that follows, if one does.
void Compiler::use_test(Test test) {
  for (; ahead().op == Op::i32_eqz; take_next()) test.cond = !test.cond;
  switch (ahead().op) {
    case Op::br_if: return branch_if(take_next().index, test);
    case Op::if_: return open_if(take_next().index, test);
    case Op::select: return select(take_next().type, test);
    default: break;
  }
  const Arg result = values_.result(ValType::i32, test.a, test.b);
  const bool is_fresh = !test.a.is(result.reg) && !test.b.is(result.reg);
  if (is_fresh) code_.emit(kIdXor, result, result);
  emit_test(test);
  code_.set_if(test.cond, is_fresh ? result.reg : kScratch);
  if (!is_fresh) code_.emit(kIdMovzx, result, reg(kScratch, 1));
}

void Compiler::select(ValType type, Test test) {
  Arg otherwise = values_.pop();
  Arg chosen = values_.pop();
  const Arg result = values_.result(type, chosen, otherwise);
  if (otherwise.is(result.reg) || (otherwise.is_imm() && !chosen.is(result.reg))) {
    std::swap(chosen, otherwise);
    test.cond = !test.cond;
  }
  emit_test(test);
  code_.move(result, chosen);
  if (uses_vector_register(type)) {
    const Label done = code_.label();
    code_.jump(done, test.cond);
    code_.move(result, otherwise);
    return code_.bind(done);
  }
  if (otherwise.is_imm()) {
    code_.move(reg(kScratch, result.size), otherwise);
    otherwise = reg(kScratch, result.size);
  }
  code_.move_if(!test.cond, result, otherwise);
}

}  // namespace tally::jit
