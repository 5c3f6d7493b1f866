#include "jit/lower/probes.hpp"

namespace tally::jit {
namespace {

using Node = vm::CallTree::Node;
using Cursor = vm::CallTree::Cursor;

constexpr Reg kCallerNode = rbp;
constexpr Reg kCursor = r12;
constexpr Reg kOwnNode = r13;
constexpr u32 kEdgeShift = 5;
static_assert(sizeof(Cursor::Edge) == 1 << kEdgeShift);

Arg edge_field(i64 field, u8 size) { return indexed(kCursor, kScratch, 0, offsetof(Cursor, edges) + field, size); }

}  // namespace

void Probes::enter(const vm::Body& body) {
  if (!is_profiled_) return;
  const Arg slot = reg(kScratch, 4);
  const Arg site = reg(kOwnNode, 4);
  const Label miss = code_.label();
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kCallerNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(frame_.profile_slot(), reg(kCallerNode));
  // Cursor::slot, times the size of an edge.
  code_.emit(Inst::rorx, slot, reg(kCallerNode, 4), imm(Cursor::kNodeShift - (counts_segments_ ? 0 : kEdgeShift)));
  if (counts_segments_) {
    code_.move(site, mem(kCursor, offsetof(Cursor, site), 4));
    code_.emit(Inst::xor_, slot, site);
    code_.emit(Inst::shl, slot, imm(kEdgeShift));
  }
  code_.emit(Inst::xor_, slot, imm(Cursor::salt(body.function) << kEdgeShift, 4));
  code_.emit(Inst::and_, slot, imm((Cursor::kEdges - 1) << kEdgeShift));
  code_.emit(Inst::cmp, reg(kCallerNode), edge_field(offsetof(Cursor::Edge, from), 8));
  code_.jump(miss, Cond::not_equal);
  code_.emit(Inst::cmp, edge_field(offsetof(Cursor::Edge, function), 4), imm(body.function));
  code_.jump(miss, Cond::not_equal);
  if (counts_segments_) {
    code_.emit(Inst::cmp, site, edge_field(offsetof(Cursor::Edge, site), 4));
    code_.jump(miss, Cond::not_equal);
  }
  code_.move(reg(kOwnNode), edge_field(offsetof(Cursor::Edge, to), 8));
  const Label found = code_.here();
  code_.emit(Inst::add, mem(kOwnNode, offsetof(Node, calls)), imm(1));
  pass_control(kCallerNode, kOwnNode);

  const Assembler::Cold cold(code_);
  code_.bind(miss);
  code_.move(reg(kScratch), imm(static_cast<i64>(u64{body.probes} << 32 | body.function)));
  exits_.call_service(Service::profile_child);
  code_.move(reg(kOwnNode), reg(kScratch));
  code_.jump(found);
}

void Probes::leave() {
  if (!is_profiled_) return;
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kOwnNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(reg(kCallerNode), frame_.profile_slot());
  pass_control(kOwnNode, kCallerNode);
}

void Probes::pass_control(Reg from, Reg to) {
  code_.emit(Inst::sub, mem(from, offsetof(Node, self)), reg(kCounter));
  code_.emit(Inst::add, mem(to, offsetof(Node, self)), reg(kCounter));
  code_.move(mem(kCursor, offsetof(Cursor, current)), reg(to));
  if (!counts_segments_) return;
  code_.move(reg(kScratch), mem(to, offsetof(Node, counts)));
  code_.move(TALLY_CONTEXT(counts), reg(kScratch));
}

void Probes::note_call_site(u32 offset) {
  code_.move(reg(kScratch), TALLY_CONTEXT(cursor));
  code_.move(mem(kScratch, offsetof(Cursor, site), 4), imm(offset, 4));
}

void Probes::count_segment(u32 probe) {
  code_.move(reg(kScratch), TALLY_CONTEXT(counts));
  code_.emit(Inst::add, mem(kScratch, i64{sizeof(u64)} * probe), imm(1));
}

void Probes::count_length(u32 probe, const Arg& length, vm::ValType type) {
  // Every other register may hold a value, so one is put aside for the moment.
  constexpr Reg kCounts = rbp;
  code_.move(reg(kScratch, size_of(type)), length.is_imm() ? length : length.sized(size_of(type)));
  code_.move(TALLY_CONTEXT(scratch), reg(kCounts));
  code_.move(reg(kCounts), TALLY_CONTEXT(counts));
  code_.emit(Inst::add, mem(kCounts, i64{sizeof(u64)} * probe), reg(kScratch));
  code_.move(reg(kCounts), TALLY_CONTEXT(scratch));
}

}  // namespace tally::jit
