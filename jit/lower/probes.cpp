#include "jit/lower/probes.hpp"

namespace tally::jit {
namespace {

using Node = vm::CallTree::Node;
using Cursor = vm::CallTree::Cursor;

constexpr Reg kCallerNode = rbp;
constexpr Reg kCursor = r12;
constexpr Reg kOwnNode = r13;

}  // namespace

void Probes::enter(u32 function) {
  if (!is_profiled_) return;
  const Arg slot = reg(kScratch, 4);
  const auto edge = [](i64 field, u8 size) {
    return indexed(kCursor, kScratch, 0, offsetof(Cursor, edges) + field, size);
  };
  static_assert(sizeof(Cursor::Edge) == 32);
  const Label miss = code_.label();
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kCallerNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(frame_.profile_slot(), reg(kCallerNode));
  // Cursor::slot, times the size of an edge.
  code_.emit(Inst::lea, slot, indexed(kCallerNode, kCallerNode, 0, 0, 4));
  code_.emit(Inst::xor_, slot, imm(Cursor::salt(function) << 5, 4));
  code_.emit(Inst::and_, slot, imm((Cursor::kEdges - 1) << 5));
  code_.emit(Inst::cmp, reg(kCallerNode), edge(offsetof(Cursor::Edge, from), 8));
  code_.jump(miss, Cond::not_equal);
  code_.emit(Inst::cmp, edge(offsetof(Cursor::Edge, function), 4), imm(function));
  code_.jump(miss, Cond::not_equal);
  code_.move(reg(kOwnNode), edge(offsetof(Cursor::Edge, to), 8));
  const Label found = code_.here();
  code_.emit(Inst::add, mem(kOwnNode, offsetof(Node, calls)), imm(1));
  code_.emit(Inst::sub, mem(kCallerNode, offsetof(Node, self)), reg(kCounter));
  code_.emit(Inst::add, mem(kOwnNode, offsetof(Node, self)), reg(kCounter));
  code_.move(mem(kCursor, offsetof(Cursor, current)), reg(kOwnNode));

  const Assembler::Cold cold(code_);
  code_.bind(miss);
  code_.move(slot, imm(function));
  exits_.call_service(Service::profile_child);
  code_.move(reg(kOwnNode), reg(kScratch));
  code_.jump(found);
}

void Probes::leave() {
  if (!is_profiled_) return;
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kOwnNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(reg(kCallerNode), frame_.profile_slot());
  code_.emit(Inst::sub, mem(kOwnNode, offsetof(Node, self)), reg(kCounter));
  code_.emit(Inst::add, mem(kCallerNode, offsetof(Node, self)), reg(kCounter));
  code_.move(mem(kCursor, offsetof(Cursor, current)), reg(kCallerNode));
}

}  // namespace tally::jit
