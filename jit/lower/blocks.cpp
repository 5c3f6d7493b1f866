// The starts and ends of blocks, loops, the arms of an `if`, and inlined calls.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

using Arm = BlockPlan::Arm;

/// Spills the operands first, so that they are in the same places on every path through the block.
Compiler::Join& Compiler::open_join(u32 block) {
  const u32 params = body_->blocks[block].type->params.size();
  values_.spill_operands(0, params);
  join_of_[block] = joins_.size();
  joins_.push_back({.block = block, .height = values_.height() - params, .loop = loop_, .outer_loop = loop_});
  return joins_.back();
}

void Compiler::open_block(u32 block) {
  if (body_->blocks[block].is_target) open_join(block);
  if (const u32 activation = plan_->blocks[block].activation; activation != 0) frame_.enter(activation);
}

/// Unlike a block's, a loop's state is chosen before any branch to it is seen. This moves the locals to their registers
/// for the loop, and binds its head. A loop of several segments has Counter::open_loop merge their charges.
void Compiler::open_loop(u32 block) {
  if (!body_->blocks[block].is_target) return;
  Join& loop = open_join(block);
  values_.canonicalise_all();
  loop.state = values_.plan_loop(block);
  loop_ = join_of_[block];
  loop.loop = loop_;
  values_.plan_edge(loop.state, liveness_.blocks[block].at_label.live, moves_);
  moves_.emit(code_);
  values_.adopt(loop.state);
  values_.set_loop(block, &loop.state);

  assert(ahead().op == Op::charge);
  const u32 end = body_->blocks[block].end;
  u32 second_segment = position_ + 2;
  while (second_segment < end && body_->code[second_segment].op != Op::charge) ++second_segment;
  if (second_segment < end && counter_.can_open_loop(ahead().value)) {
    exits_.start_instruction(position_ + 1);
    loop.label = counter_.open_loop(take_next().value, loop.debits);
    return;
  }
  counter_.settle();
  code_.align();
  loop.label = code_.here();
  code_.count_path();
}

/// An `if` without an `else` is a branch to its end when the test fails. Otherwise the state at the test is kept for
/// the second arm. A first arm that is rare goes to the rare section, and the second then follows the test directly.
void Compiler::open_if(u32 block, Test test) {
  Join& join = open_join(block);
  const Arm rare = plan_->blocks[block].rare;
  if (body_->blocks[block].else_at == 0 && rare != Arm::first) {
    test.cond = !test.cond;
    return branch_if(block, test);
  }
  values_.canonicalise_all();
  join.else_state = values_.state();
  join.else_pending = counter_.pending();
  const Label taken = code_.label();
  emit_test(test);
  if (rare != Arm::first) {
    join.else_label = taken;
    return code_.branch(taken, !test.cond);
  }
  code_.branch(taken, test.cond);
  assert(rare_join_ == 0);
  rare_join_ = join_of_[block];
  code_.switch_to(Section::rare);
  code_.bind(taken);
}

/// Goes on at a label, with values of these types in their slots.
void Compiler::go_on_with(const Join& join, const RegisterState& state, std::span<const ValType> types, i32 pending) {
  values_.drop(values_.height() - join.height);
  values_.adopt(state);
  for (const ValType type : types) values_.push(type, frame_.operand_slot(values_.height(), type));
  counter_.assume(pending);
  reachable_ = true;
}

void Compiler::start_second_arm(Join& join) {
  if (join.else_label != Label::none) code_.bind(join.else_label);
  go_on_with(join, join.else_state, body_->blocks[join.block].type->params, join.else_pending);
}

void Compiler::end_rare_arm(Join& join) {
  if (reachable_) branch(join.block);
  rare_join_ = 0;
  code_.switch_to(Section::hot);
}

void Compiler::else_arm() {
  Join& join = joins_.back();
  switch (plan_->blocks[join.block].rare) {
    case Arm::neither:
      if (reachable_) branch(join.block);
      break;
    case Arm::first: end_rare_arm(join); break;
    case Arm::second:
      if (reachable_) fall_into(join);
      assert(rare_join_ == 0);
      rare_join_ = join_of_[join.block];
      code_.switch_to(Section::rare);
      break;
  }
  start_second_arm(join);
}

/// Ends a block or an `if`: the last edges come in, and the code goes on at the label.
void Compiler::close_join(Join& join) {
  const std::span<const ValType> results = body_->blocks[join.block].type->results;
  if (join.label == Label::none && join.late_edges.empty()) return;
  if (reachable_) fall_into(join);
  for (const LateEdge& edge : join.late_edges) {
    assert(rare_join_ == 0);
    code_.switch_to(Section::rare);
    code_.bind(edge.start);
    go_on_with(join, edge.state, results, edge.pending);
    plan_edge(join, false);
    jump_to(join);
    code_.switch_to(Section::hot);
  }
  code_.bind(join.label);
  code_.count_path();
  if (join.value == no_reg) return go_on_with(join, join.state, results, join.pending);
  go_on_with(join, join.state, {}, join.pending);
  values_.push(results[0], reg(join.value, size_of(results[0])));
}

void Compiler::end(u32 block) {
  if (block == 0) {
    if (reachable_) branch(0);
    return;
  }
  if (plan_->blocks[block].activation != 0) {
    if (reachable_) values_.end_inlined_call();
    frame_.leave();
  }
  if (join_of_[block] == 0) return;
  Join& join = joins_.back();
  assert(join.block == block);
  if (body_->blocks[block].op == Op::loop) {
    loop_ = join.outer_loop;
    values_.set_loop(joins_[loop_].block, loop_ != 0 ? &joins_[loop_].state : nullptr);
  } else {
    if (rare_join_ == join_of_[block]) {
      end_rare_arm(join);
      if (body_->blocks[block].else_at == 0) start_second_arm(join);
    }
    close_join(join);
  }
  joins_.pop_back();
}

}  // namespace tally::jit
