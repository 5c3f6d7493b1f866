#include "jit/analysis/summaries.hpp"

#include <algorithm>

namespace tally::jit {
namespace {

using vm::Op;

constexpr std::size_t kLargestSmallBytes = 1500;
constexpr std::size_t kMostSmallLocals = 32;
static_assert(kMostSmallLocals <= kFollowedLocals, "local n of a small function must have bit n of a LocalSet");
/// In instructions. A longer function that has calls is taken to make one, even if some path avoids them all.
constexpr std::size_t kLargestLightCaller = 40;

constexpr bool is_tail_call(Op op) { return op == Op::return_call || op == Op::return_call_indirect; }
constexpr bool is_branch(Op op) {
  return op == Op::br || op == Op::br_if || op == Op::br_table || op == Op::return_ || is_tail_call(op);
}

bool has_op(const vm::Body& body, bool (*is_it)(Op)) { return std::ranges::any_of(body.code, is_it, &vm::Instr::op); }

}  // namespace

std::unique_ptr<Summaries::Small> Summaries::summarise(u32 function) {
  const vm::Body& body = decoder_.decode(function);
  if (body.locals.size() > kMostSmallLocals) return nullptr;
  auto small = std::make_unique<Small>(Small{.body = body, .results = *body.blocks[0].type});
  small->body.blocks[0].type = &small->results;
  // After a callee that never returns, the caller's code would be unreachable, which a Body's may not be.
  small->is_inlinable = body.code.size() <= kLargestInlined && body.blocks[0].continues && !has_op(body, is_tail_call);
  if (!small->is_inlinable) return small;
  small->is_leaf = !has_op(body, is_call);
  liveness_.run(body);
  small->read_first = liveness_.before[0].live;
  for (const vm::Instr& instr : body.code) {
    if (instr.op == Op::local_set || instr.op == Op::local_tee) small->written |= LocalSet{1} << instr.index;
  }
  return small;
}

Summaries::Small* Summaries::find(u32 function) {
  if (function < module_.imported_functions || module_.functions[function].body.size() > kLargestSmallBytes) {
    return nullptr;
  }
  auto found = known_.find(function);
  if (found == known_.end()) found = known_.emplace(function, summarise(function)).first;
  return found->second.get();
}

/// Follows the code as far as it is sure to run. It steps over each `if`, so all arms together take linear time.
CertainEffect Summaries::certain_effect_of(const vm::Body& body, u32 first, u32 end, u32 depth) {
  CertainEffect effect = CertainEffect::none;
  for (u32 at = first; at < end; ++at) {
    const vm::Instr& instr = body.code[at];
    if (instr.op == Op::unreachable) return CertainEffect::traps;
    if (is_branch(instr.op)) break;
    if (instr.op == Op::if_) {
      const vm::Block& block = body.blocks[instr.index];
      if (is_branch(body.code[block.end - 1].op) ||
          (block.else_at != 0 && is_branch(body.code[block.else_at - 1].op))) {
        break;
      }
      at = block.end;
    } else if (is_call(instr.op)) {
      Small* callee = instr.op == Op::call && depth != 0 ? find(instr.index) : nullptr;
      const bool is_simple = callee != nullptr && callee->is_inlinable &&
                             (callee->is_leaf || callee->body.code.size() <= kLargestLightCaller);
      const bool is_light = is_simple && certain_effect_of(*callee, depth - 1) == CertainEffect::none;
      if (!is_light) effect = CertainEffect::calls;
    }
  }
  return effect;
}

CertainEffect Summaries::certain_effect_of(Small& function, u32 depth) {
  if (!function.effect[depth])
    function.effect[depth] = certain_effect_of(function.body, 0, function.body.code.size(), depth);
  return *function.effect[depth];
}

}  // namespace tally::jit
