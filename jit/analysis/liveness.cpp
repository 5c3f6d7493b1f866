// Liveness of structured code needs two backward sweeps, and no fixed point. The first ignores back edges, and finds
// what is live at each loop's head without them. Adding what is live at the heads of the loops around it covers the
// back edges. The second sweep then knows the demand at every label before it meets a branch there.
#include "jit/analysis/liveness.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tally::jit {
namespace {

using vm::Op;

/// Calls `add(local, weight)` for each use of a local. Each loop around a use makes it weigh four times as much.
template <typename Add>
void add_weights(const vm::Body& body, u32 start, u32 end, Add add) {
  constexpr u32 kDeepest = 10;
  u32 depth = 0;
  for (u32 at = start; at < end; ++at) {
    const vm::Instr& instr = body.code[at];
    if (names_local(instr.op)) add(instr.index, u64{1} << 2 * std::min(depth, kDeepest));
    depth += instr.op == Op::loop;
    depth -= instr.op == Op::end && body.blocks[instr.index].op == Op::loop;
  }
}

std::vector<u64> weigh_function(const vm::Body& body) {
  std::vector<u64> weights(body.locals.size());
  add_weights(body, 0, body.code.size(), [&](u32 local, u64 weight) { weights[local] += weight; });
  return weights;
}

}  // namespace

void Liveness::choose_locals(const vm::Body& body) {
  const std::size_t count = body.locals.size();
  weights_.clear();
  std::iota(locals.begin(), locals.end(), 0);
  if (count > locals.size()) {
    weights_ = weigh_function(body);
    std::vector<u32> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + locals.size(), order.end(),
                      [&](u32 a, u32 b) { return std::pair(weights_[a], b) > std::pair(weights_[b], a); });
    std::copy_n(order.begin(), locals.size(), locals.begin());
  }
  bits.assign(count, 0);
  for (std::size_t i = 0; i < std::min(count, locals.size()); ++i) bits[locals[i]] = LocalSet{1} << i;
}

Liveness::Weights Liveness::weigh(const vm::Body& body, const vm::Block& loop) {
  // Long loops go by the function's weights, or nested ones would take quadratic time.
  constexpr u32 kLongestWeighed = 1024;
  Weights weights{};
  if (loop.end - loop.start <= kLongestWeighed) {
    add_weights(body, loop.start, loop.end, [&](u32 local, u64 weight) {
      if (bits[local] != 0) weights[std::countr_zero(bits[local])] += weight;
    });
    return weights;
  }
  if (weights_.empty()) weights_ = weigh_function(body);
  for (std::size_t i = 0; i < std::min(weights.size(), weights_.size()); ++i) weights[i] = weights_[locals[i]];
  return weights;
}

void Liveness::add_branch(u32 target, u32 at, Demand& demand) {
  BlockFacts& facts = blocks[target];
  demand |= facts.at_label;
  if (std::exchange(facts.counted_at, at) != at) ++facts.branches;
}

/// Turns the demand after an instruction into the demand before it, and notes that at the labels which it passes.
[[gnu::always_inline]] inline void Liveness::step_back(const vm::Body& body, u32 at, Demand& demand) {
  const vm::Instr& instr = body.code[at];
  // clang-format off
  switch (instr.op) {
    case Op::local_get: demand |= {bits[instr.index], bits[instr.index]}; break;
    case Op::local_set: case Op::local_tee:
      demand = {demand.live & ~bits[instr.index], demand.wanted & ~bits[instr.index]};
      break;
    case Op::loop: blocks[instr.index].at_label = demand; break;
    case Op::if_: demand |= blocks[instr.index].at_else; break;
    case Op::else_: blocks[instr.index].at_else = std::exchange(demand, blocks[instr.index].at_label); break;
    case Op::end:
      if (body.blocks[instr.index].op == Op::loop) break;
      blocks[instr.index].at_label = demand;
      blocks[instr.index].at_else = demand;
      break;
    case Op::br: demand = {}; [[fallthrough]];
    case Op::br_if: add_branch(instr.index, at, demand); break;
    case Op::br_table:
      demand = {};
      for (u32 i = 0; i < instr.value; ++i) add_branch(body.targets[instr.index + i], at, demand);
      break;
    case Op::unreachable: case Op::return_: case Op::return_call: case Op::return_call_indirect: demand = {}; break;
    default: if (is_call(instr.op)) demand.wanted = 0;
  }
  // clang-format on
}

/// Finds what each loop reads, writes and calls, at any depth.
void Liveness::gather_uses(const vm::Body& body, u32 first_loop) {
  open_loops_.clear();
  for (const vm::Instr& instr : std::span(body.code).subspan(first_loop)) {
    if (instr.op == Op::loop) open_loops_.push_back(instr.index);
    if (open_loops_.empty()) continue;
    BlockFacts& loop = blocks[open_loops_.back()];
    if (names_local(instr.op)) (instr.op == Op::local_get ? loop.read : loop.written) |= bits[instr.index];
    loop.has_call |= is_call(instr.op);
    if (instr.op != Op::end || instr.index != open_loops_.back()) continue;
    open_loops_.pop_back();
    if (open_loops_.empty()) continue;
    BlockFacts& outer = blocks[open_loops_.back()];
    outer.read |= loop.read;
    outer.written |= loop.written;
    outer.has_call |= loop.has_call;
  }
}

/// The first sweep. Nothing before the first loop can be reached through a back edge.
void Liveness::find_demand_at_loops(const vm::Body& body, u32 first_loop) {
  Demand demand;
  for (u32 at = body.code.size(); at-- != first_loop;) step_back(body, at, demand);
  for (u32 index = 0; index < body.blocks.size(); ++index) {
    // The second sweep counts the branches again.
    blocks[index].branches = 0;
    blocks[index].counted_at = 0;
    const vm::Block& block = body.blocks[index];
    if (block.op != Op::loop) continue;
    while (!open_loops_.empty() && body.blocks[open_loops_.back()].end < block.start) open_loops_.pop_back();
    if (!open_loops_.empty()) blocks[index].at_label.live |= blocks[open_loops_.back()].at_label.live;
    open_loops_.push_back(index);
  }
}

void Liveness::run(const vm::Body& body) {
  choose_locals(body);
  blocks.assign(body.blocks.size(), {});
  if (const auto loop = std::ranges::find(body.blocks, Op::loop, &vm::Block::op); loop != body.blocks.end()) {
    gather_uses(body, loop->start);
    find_demand_at_loops(body, loop->start);
  }
  if (before.size() < body.code.size()) {
    before.resize(body.code.size());
    next_read.resize(body.code.size());
  }
  first_read.assign(body.locals.size(), kNever);
  Demand demand;
  for (u32 at = body.code.size(); at-- != 0;) {
    step_back(body, at, demand);
    before[at] = demand;
    const vm::Instr& instr = body.code[at];
    if (!names_local(instr.op)) continue;
    next_read[at] = first_read[instr.index];
    if (instr.op == Op::local_get) first_read[instr.index] = at;
  }
}

}  // namespace tally::jit
