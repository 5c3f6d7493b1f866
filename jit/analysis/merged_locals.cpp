#include "jit/analysis/merged_locals.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <numeric>
#include <utility>

#include "jit/analysis/liveness.hpp"

namespace tally::jit {
namespace {

using vm::Op;

/// A branch takes time for each local that is followed here, so any further ones count as read at once.
constexpr u32 kMostLocals = 512;
using Locals = std::bitset<kMostLocals>;

/// The locals that some path reads before it writes them. A back edge adds no such path.
Locals read_unwritten(const vm::Body& body) {
  struct Open {
    Locals at_start;
    Locals at_end;
  };
  std::vector<Open> open(1);
  std::vector<u32> depth_of(body.blocks.size());
  Locals unwritten = ~Locals();
  Locals found;
  const auto branch = [&](u32 block) {
    if (body.blocks[block].op != Op::loop) open[depth_of[block]].at_end |= unwritten;
  };
  for (const vm::Instr& instr : body.code) {
    // clang-format off
    switch (instr.op) {
      case Op::local_get: if (instr.index < kMostLocals && unwritten[instr.index]) found[instr.index] = true; break;
      case Op::local_set: case Op::local_tee: if (instr.index < kMostLocals) unwritten[instr.index] = false; break;
      case Op::block: case Op::loop: case Op::if_:
        depth_of[instr.index] = open.size();
        open.push_back({unwritten, instr.op == Op::if_ && body.blocks[instr.index].else_at == 0 ? unwritten : Locals()});
        break;
      case Op::else_: open.back().at_end |= std::exchange(unwritten, open.back().at_start); break;
      case Op::end: unwritten |= open.back().at_end; open.pop_back(); break;
      case Op::br_if: branch(instr.index); break;
      case Op::br: branch(instr.index); unwritten.reset(); break;
      case Op::br_table:
        for (u32 i = 0; i < instr.value; ++i) branch(body.targets[instr.index + i]);
        [[fallthrough]];
      case Op::unreachable: case Op::return_: case Op::return_call: case Op::return_call_indirect: unwritten.reset(); break;
      default: break;
    }
    // clang-format on
  }
  return found;
}

/// The positions between which a local may be live.
struct Lifetime {
  u32 local;
  u32 first = Liveness::kNever;
  u32 last = 0;
};

/// A local that is used in a loop lives to the loop's end if it lived before the loop. If it did not, each round writes
/// it before reading it, as the first must.
void find_lifetimes(const vm::Body& body, std::vector<Lifetime>& lifetimes) {
  std::vector<const vm::Block*> loops;
  for (u32 at = 0; at < body.code.size(); ++at) {
    const vm::Instr& instr = body.code[at];
    if (instr.op == Op::loop) loops.push_back(&body.blocks[instr.index]);
    if (!loops.empty() && loops.back()->end == at) loops.pop_back();
    if (!names_local(instr.op)) continue;
    Lifetime& lifetime = lifetimes[instr.index];
    lifetime.first = std::min(lifetime.first, at);
    if (lifetime.last >= at) continue;
    const auto outermost = std::ranges::upper_bound(loops, lifetime.first, {}, &vm::Block::start);
    lifetime.last = outermost != loops.end() ? (*outermost)->end : at;
  }
}

}  // namespace

MergedLocals keep_locals(const vm::Body& body) {
  MergedLocals kept{std::vector<u32>(body.locals.size()), body.locals, static_cast<u32>(body.locals.size())};
  std::iota(kept.numbers.begin(), kept.numbers.end(), 0);
  return kept;
}

MergedLocals merge_locals(const vm::Body& body, u32 params) {
  const Locals needs_zero = read_unwritten(body);
  std::vector<Lifetime> starting;
  for (u32 local = 0; local < body.locals.size(); ++local) {
    starting.push_back({local});
    if (local < params || local >= kMostLocals || needs_zero[local]) starting.back().first = 0;
  }
  find_lifetimes(body, starting);
  std::erase_if(starting, [&](const Lifetime& lifetime) { return lifetime.local >= params && lifetime.last == 0; });
  std::vector<Lifetime> ending = starting;
  std::ranges::stable_sort(starting, {}, &Lifetime::first);
  std::ranges::stable_sort(ending, {}, &Lifetime::last);

  MergedLocals merged{.numbers = std::vector<u32>(body.locals.size()), .types = {}};
  std::map<vm::ValType, std::vector<u32>> free;
  auto ended = ending.begin();
  for (const Lifetime& lifetime : starting) {
    for (; ended->last < lifetime.first; ++ended)
      free[body.locals[ended->local]].push_back(merged.numbers[ended->local]);
    std::vector<u32>& numbers = free[body.locals[lifetime.local]];
    if (numbers.empty()) {
      numbers.push_back(merged.types.size());
      merged.types.push_back(body.locals[lifetime.local]);
    }
    merged.numbers[lifetime.local] = numbers.back();
    numbers.pop_back();
    if (lifetime.first == 0) ++merged.initialised;
  }
  return merged;
}

}  // namespace tally::jit
