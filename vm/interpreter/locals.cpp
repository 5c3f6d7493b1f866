#include "vm/interpreter/locals.hpp"

#include <algorithm>

namespace tally::vm::interpreter {
namespace {

/// One pass, which knows at each point the locals that every path there has written. A write stays known past the end
/// of a block only if it came before the first branch that could skip it. A branch back to a loop's head skips nothing.
std::vector<bool> find_locals_read_unwritten(const Body& body) {
  struct Write {
    u32 local;
    u32 position;
  };
  std::vector<Write> writes;
  std::vector<bool> is_written(body.locals.size());
  std::vector<bool> is_read_unwritten(body.locals.size());
  std::vector<u32> first_branches(body.blocks.size(), ~0U);

  for (u32 position = 0; position < body.code.size(); ++position) {
    const Instr& instr = body.code[position];
    const auto branch_to = [&](u32 block) { first_branches[block] = std::min(first_branches[block], position); };
    switch (instr.op) {
      case Op::local_get:
        if (!is_written[instr.index]) is_read_unwritten[instr.index] = true;
        break;
      case Op::local_set:
      case Op::local_tee:
        if (!is_written[instr.index]) writes.push_back({instr.index, position});
        is_written[instr.index] = true;
        break;
      case Op::if_:
      case Op::br:
      case Op::br_if: branch_to(instr.index); break;
      case Op::br_table:
        for (u32 i = 0; i < instr.value; ++i) branch_to(body.targets[instr.index + i]);
        break;
      case Op::else_:
      case Op::end:
        if (body.blocks[instr.index].op == Op::loop) break;
        for (; !writes.empty() && writes.back().position > first_branches[instr.index]; writes.pop_back())
          is_written[writes.back().local] = false;
        break;
      default: break;
    }
  }
  return is_read_unwritten;
}

}  // namespace

LocalLayout lay_out_locals(const Body& body, u32 parameters) {
  const std::vector<bool> is_cleared = find_locals_read_unwritten(body);
  LocalLayout layout{std::vector<u32>(body.locals.size())};
  layout.cleared = std::count(is_cleared.begin() + parameters, is_cleared.end(), true);
  u32 next_cleared = parameters;
  u32 next_other = parameters + layout.cleared;
  for (u32 local = 0; local < body.locals.size(); ++local) {
    if (local < parameters) {
      layout.places[local] = local;
    } else {
      u32& next = is_cleared[local] ? next_cleared : next_other;
      layout.places[local] = next;
      ++next;
    }
  }
  return layout;
}

}  // namespace tally::vm::interpreter
