// Branches. Operands beneath a block wait in their slots, so an edge carries only locals, the label's values and the
// pending charge.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

/// Chooses, at the first edge to a label, which registers hold what there. The cheapest choice for this edge is the
/// present state, and if no other edge comes that is the best one. Otherwise the label keeps only the locals that are
/// read soon, since every other edge would have to load the rest.
void Compiler::choose_label_state(Join& join, bool is_conditional) {
  const vm::Block& block = body_->blocks[join.block];
  const BlockFacts& facts = liveness_.blocks[join.block];
  assert(join.label == Label::none && block.op != Op::loop);
  const u32 edges = facts.branches + (block.op == Op::if_ ? 1 : 0) + (body_->runs_into_end(block) ? 1 : 0);
  const bool is_only_edge = edges == 1;
  // Where the other edge is a rare arm, that arm can bear the loads.
  const bool is_usual_edge =
      is_only_edge || (facts.branches == 0 && plan_->blocks[join.block].rare != BlockPlan::Arm::neither);
  const Demand& demand = facts.at_label;
  const LocalSet kept = is_usual_edge ? demand.live : demand.wanted;
  if (!is_usual_edge && join.loop == loop_ && is_conditional) {
    // Storing the rest before the branch leaves the edge without moves. For a loop's exit it would be in every round.
    values_.store_locals(demand.live & ~kept);
  }
  join.state = values_.state_of(kept);
  if (!is_usual_edge && join.loop == loop_ && !is_conditional) values_.add_loop_locals(join.state, demand.wanted);
  join.label = code_.label();
  join.pending = counter_.pending();

  if (block.type->results.size() == 1) {
    const RegSet candidates = values_.registers_for(block.type->results[0]);
    const RegSet free = candidates & ~join.state.registers;
    const Arg now = values_.place_of(values_.top());
    const Reg home = values_.home_of_destination(body_->code[block.end + 1]);
    if (now.is_reg() && (free & bit(now.reg)) != 0) {
      join.value = now.reg;
    } else if ((free & bit(home)) != 0) {
      join.value = home;
    } else {
      join.value = first_of(free != 0 ? free : candidates);
    }
    join.state.registers &= ~bit(join.value);
    join.state.dirty &= ~bit(join.value);
  }
  if (!is_only_edge) values_.prefer(join.state);
}

void Compiler::plan_values(const Join& join) {
  const std::span<const ValType> types = body_->blocks[join.block].label_types();
  for (u32 i = 0; i < types.size(); ++i) {
    const Arg to = join.value != no_reg ? reg(join.value) : frame_.operand_slot(join.height + i, types[i]);
    moves_.add(to, values_.place_of(values_.top(types.size() - 1 - i)));
  }
}

/// Leaves the edge's moves in `moves_`. The caller has made all NaNs canonical.
void Compiler::plan_edge(Join& join, bool is_conditional) {
  assert(moves_.empty());
  if (join.label == Label::none) {
    choose_label_state(join, is_conditional);
  } else if (body_->blocks[join.block].op != Op::loop) {
    barriers_.meet(join.state.proven);
  }
  if (join.debits.are_open) join.pending = counter_.close_loop(join.debits);
  values_.plan_edge(join.state, liveness_.blocks[join.block].at_label.live, moves_);
  plan_values(join);
}

/// Takes an edge whose label is the next code in this section.
void Compiler::fall_into(Join& join) {
  values_.canonicalise_all();
  plan_edge(join, false);
  moves_.emit(code_);
  counter_.settle(join.pending);
}

/// Emits the planned edge, and changes nothing for the path that does not take it.
void Compiler::jump_to(Join& join) {
  moves_.emit(code_);
  counter_.debit(i64{counter_.pending()} - join.pending);
  code_.jump(join.label);
}

/// As `jump_to`, where the block may be the function's own.
void Compiler::take_edge(u32 block) {
  if (block == 0) return return_values();
  jump_to(joins_[join_of_[block]]);
}

/// Joins are numbered from the outside in, and the rare arm's own `if` has one.
bool Compiler::leaves_rare_arm(u32 block) const { return rare_join_ != 0 && join_of_[block] <= rare_join_; }

/// A branch out of a rare arm must not choose its label's state, so if it is the first edge it becomes a LateEdge.
void Compiler::branch(u32 block) {
  Join& join = joins_[join_of_[block]];
  values_.canonicalise_all(&join.state);
  reachable_ = false;
  if (block != 0 && join.label == Label::none && leaves_rare_arm(block)) {
    plan_values(join);
    moves_.emit(code_);
    const LocalSet live = liveness_.blocks[block].at_label.live;
    join.late_edges.push_back({code_.label(), values_.state_of(live), counter_.pending()});
    return code_.jump(join.late_edges.back().start);
  }
  if (block != 0) plan_edge(join, false);
  take_edge(block);
}

/// An edge without moves is one jump. Any other needs code of its own, which stands in line where the branch is likely
/// to be taken, and otherwise in the cold section.
void Compiler::branch_if(u32 block, Test test) {
  Join& join = joins_[join_of_[block]];
  values_.canonicalise_all(&join.state);
  if (block != 0) plan_edge(join, true);
  const bool leaves_loop = join.loop != loop_;
  const bool is_back_edge = body_->blocks[block].op == Op::loop;
  if (block != 0 && moves_.empty() && (counter_.pending() == join.pending || !leaves_loop || is_back_edge)) {
    counter_.settle(join.pending);
    emit_test(test);
    return code_.branch(join.label, test.cond);
  }

  const Label other = code_.label();
  emit_test(test);
  if (is_back_edge || (block == 0 && loop_ == 0)) {
    code_.branch(other, !test.cond);
    take_edge(block);
    return code_.bind(other);
  }
  code_.branch(other, test.cond);
  const Assembler::Cold cold(code_);
  code_.bind(other);
  take_edge(block);
}

/// Each distinct target gets one edge, whose moves are in the cold section. A short table is a few comparisons, and a
/// longer one an indirect jump.
void Compiler::branch_table(const Instr& instr) {
  const Arg index = values_.pop_reg();
  values_.canonicalise_all();
  const std::span<const u32> blocks(&body_->targets[instr.index], instr.value);
  std::vector<Label> labels;
  labels.reserve(blocks.size());
  for (const u32 block : blocks) {
    Join& join = joins_[join_of_[block]];
    if (join.table_at != position_) {
      join.table_at = position_;
      if (block != 0) plan_edge(join, false);
      join.table_label = join.label;
      if (block == 0 || !moves_.empty() || counter_.pending() != join.pending) {
        const Assembler::Cold cold(code_);
        join.table_label = code_.here();
        code_.count_path();
        take_edge(block);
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
      code_.emit(Inst::cmp, index, imm(i));
      code_.branch(labels[i], Cond::equal);
    }
    return code_.jump(otherwise);
  }
  code_.emit(Inst::cmp, index, imm(labels.size()));
  code_.branch(otherwise, Cond::above_equal);
  code_.load_address(kScratch, code_.jump_table(labels));
  code_.emit(Inst::jmp, indexed(kScratch, index.reg, 3, 0));
  code_.end_path();
}

}  // namespace tally::jit
