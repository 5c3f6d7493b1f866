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

constexpr bool names_local(Op op) { return op >= Op::local_get && op <= Op::local_tee; }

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

/// Walks the code backwards. `now` is the demand at the current position, and `inside` what the innermost loop has from
/// there on. The first sweep gathers the loops' facts, and the second records the demand at every position.
template <bool kRecord>
void Liveness::sweep(const vm::Body& body, const std::vector<bool>& keeping_calls) {
  Demand now;
  BlockFacts inside;
  const auto branch = [&](u32 target, u32 at) {
    BlockFacts& facts = blocks[target];
    now |= facts.at_label;
    if (!kRecord || facts.counted_at == at) return;
    facts.counted_at = at;
    ++facts.branches;
  };
  const auto swap_uses = [&](BlockFacts& facts) {
    std::swap(inside.read, facts.read);
    std::swap(inside.written, facts.written);
    std::swap(inside.has_call, facts.has_call);
    std::swap(inside.has_keeping_call, facts.has_keeping_call);
  };

  // Nothing before the first loop can reach a loop's head through a back edge.
  const u32 first = kRecord ? 0 : std::ranges::find(body.blocks, Op::loop, &vm::Block::op)->start;
  const std::span code(body.code);
  const std::span local_bits(bits);
  for (u32 at = code.size(); at-- != first;) {
    const vm::Instr& instr = code[at];
    if (names_local(instr.op)) {
      const LocalSet bit = local_bits[instr.index];
      const LocalSet read = instr.op == Op::local_get ? bit : 0;
      now = {(now.live & ~bit) | read, (now.wanted & ~bit) | read, (now.wanted_if_kept & ~bit) | read};
      if constexpr (kRecord) {
        next_read[at] = first_read[instr.index];
        if (instr.op == Op::local_get) first_read[instr.index] = at;
      } else {
        inside.read |= read;
        inside.written |= bit ^ read;
      }
    } else if (is_call(instr.op)) {
      const bool is_keeping = !keeping_calls.empty() && keeping_calls[at];
      now.wanted = 0;
      if (!is_keeping) now.wanted_if_kept = 0;
      inside.has_call = true;
      inside.has_keeping_call |= is_keeping;
    } else if (instr.op <= Op::return_call_indirect) {
      switch (instr.op) {
        case Op::end:
          if (body.blocks[instr.index].op != Op::loop) {
            blocks[instr.index].at_label = now;
            blocks[instr.index].at_else = now;
          } else if (!kRecord) {
            swap_uses(blocks[instr.index]);
          }
          break;
        case Op::loop:
          blocks[instr.index].at_label = now;
          if constexpr (!kRecord) {
            const BlockFacts& loop = blocks[instr.index];
            swap_uses(blocks[instr.index]);
            inside.read |= loop.read;
            inside.written |= loop.written;
            inside.has_call |= loop.has_call;
            inside.has_keeping_call |= loop.has_keeping_call;
          }
          break;
        case Op::else_:
          blocks[instr.index].at_else = now;
          now = blocks[instr.index].at_label;
          break;
        case Op::if_: now |= blocks[instr.index].at_else; break;
        case Op::br: now = {}; [[fallthrough]];
        case Op::br_if: branch(instr.index, at); break;
        case Op::br_table:
          now = {};
          for (u32 i = 0; i < instr.value; ++i) branch(body.targets[instr.index + i], at);
          break;
        case Op::block: break;
        default: now = {};
      }
    }
    if constexpr (kRecord) before[at] = now;
  }
}

void Liveness::summarise_loops(const vm::Body& body, const std::vector<bool>& keeping_calls) {
  sweep<false>(body, keeping_calls);
  open_loops_.clear();
  for (u32 index = 0; index < body.blocks.size(); ++index) {
    const vm::Block& block = body.blocks[index];
    if (block.op != Op::loop) continue;
    while (!open_loops_.empty() && body.blocks[open_loops_.back()].end < block.start) open_loops_.pop_back();
    if (!open_loops_.empty()) blocks[index].at_label.live |= blocks[open_loops_.back()].at_label.live;
    open_loops_.push_back(index);
  }
}

void Liveness::run(const vm::Body& body, const std::vector<bool>& keeping_calls) {
  choose_locals(body);
  blocks.assign(body.blocks.size(), {});
  if (std::ranges::find(body.blocks, Op::loop, &vm::Block::op) != body.blocks.end())
    summarise_loops(body, keeping_calls);
  if (before.size() < body.code.size()) {
    before.resize(body.code.size());
    next_read.resize(body.code.size());
  }
  first_read.assign(body.locals.size(), kNever);
  sweep<true>(body, keeping_calls);
}

}  // namespace tally::jit
