#include "jit/lower/probes.hpp"

namespace tally::jit {
namespace {

using Node = vm::CallTree::Node;
using Cursor = vm::CallTree::Cursor;

constexpr Reg kCallerNode = rbp;
constexpr Reg kCursor = rbx;
constexpr Reg kOwnNode = r13;

Arg edge_field(i64 field, u8 size) { return mem(kScratch, field, size); }

u32 highest_call_number(const vm::Body& body) {
  u64 highest = 0;
  for (const vm::Instr& instr : body.code) {
    if (instr.op == vm::Op::probe && instr.probe_kind() == vm::ProbeKind::call_site)
      highest = std::max(highest, instr.value);
  }
  return highest;
}

}  // namespace

/// Looks for the function's node in up to three places, each slower than the one before: the caller's callees, the
/// cursor's edges, and the tree itself.
void Probes::enter(const vm::Body& body) {
  has_node_ = is_profiled_ && (!watched_.hides(body.function) || watched_.is_evaluator(body.function));
  if (!has_node_) return;
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kCallerNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(frame_.profile_slot(), reg(kCallerNode));
  if (watched_.is_evaluator(body.function)) return;
  const Label no_callee = code_.label();
  const Label no_edge = code_.label();
  if (counts_segments_) {
    find_callee(body.function, no_callee);
  } else {
    find_edge(body.function, no_edge);
  }
  const Label found = code_.here();
  code_.emit(Inst::add, mem(kOwnNode, offsetof(Node, calls)), imm(1));
  pass_control(kCallerNode, kOwnNode);

  const Assembler::Cold cold(code_);
  code_.bind(no_callee);
  if (counts_segments_) {
    find_edge(body.function, no_edge);
    code_.jump(found);
  }
  code_.bind(no_edge);
  code_.move(reg(kScratch), imm(static_cast<i64>(u64{body.probes} << 32 | body.function)));
  code_.move(reg(kOwnNode), imm(highest_call_number(body)));
  exits_.call_service(Service::profile_child);
  code_.move(reg(kOwnNode), reg(kScratch));
  code_.jump(found);
}

void Probes::find_callee(u32 function, Label unknown) {
  code_.move(reg(kScratch), mem(kCallerNode, offsetof(Node, callees)));
  code_.emit(Inst::test, reg(kScratch), reg(kScratch));
  code_.jump(unknown, Cond::equal);
  code_.move(reg(kOwnNode, 4), mem(kCursor, offsetof(Cursor, call_number), 4));
  code_.move(reg(kOwnNode), indexed(kScratch, kOwnNode, 3, 0, 8));
  code_.emit(Inst::test, reg(kOwnNode), reg(kOwnNode));
  code_.jump(unknown, Cond::equal);
  code_.emit(Inst::cmp, mem(kOwnNode, offsetof(Node, function), 4), imm(function));
  code_.jump(unknown, Cond::not_equal);
}

void Probes::find_edge(u32 function, Label unknown) {
  const Arg slot = reg(kScratch, 4);
  const Arg site = reg(kOwnNode, 4);
  // The address of the edge at Cursor::home.
  code_.emit(Inst::imul, reg(kScratch), reg(kCallerNode), imm(Cursor::kSpread));
  code_.emit(Inst::shr, reg(kScratch), imm(Cursor::kSpreadShift));
  if (counts_segments_) {
    code_.move(site, mem(kCursor, offsetof(Cursor, site), 4));
    code_.emit(Inst::shl, site, imm(Cursor::kEdgeShift));
    code_.emit(Inst::xor_, slot, site);
    code_.move(site, mem(kCursor, offsetof(Cursor, site), 4));
  }
  code_.emit(Inst::xor_, slot, imm(Cursor::salt(function), 4));
  code_.emit(Inst::and_, slot, mem(kCursor, offsetof(Cursor, edge_mask), 4));
  code_.emit(Inst::add, reg(kScratch), mem(kCursor, offsetof(Cursor, edges)));
  code_.emit(Inst::cmp, reg(kCallerNode), edge_field(offsetof(Cursor::Edge, from), 8));
  code_.jump(unknown, Cond::not_equal);
  code_.emit(Inst::cmp, edge_field(offsetof(Cursor::Edge, function), 4), imm(function));
  code_.jump(unknown, Cond::not_equal);
  if (counts_segments_) {
    code_.emit(Inst::cmp, site, edge_field(offsetof(Cursor::Edge, site), 4));
    code_.jump(unknown, Cond::not_equal);
  }
  code_.move(reg(kOwnNode), edge_field(offsetof(Cursor::Edge, to), 8));
}

void Probes::leave() {
  if (!has_node_) return;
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
  code_.move(reg(from), mem(to, offsetof(Node, counts)));
  code_.move(TALLY_CONTEXT(counts), reg(from));
}

void Probes::note_call_site(u32 offset, u32 number) {
  code_.move(reg(kScratch), TALLY_CONTEXT(cursor));
  code_.move(mem(kScratch, offsetof(Cursor, site), 4), imm(offset, 4));
  code_.move(mem(kScratch, offsetof(Cursor, call_number), 4), imm(number, 4));
}

void Probes::count_segment(u32 probe) {
  code_.move(reg(kScratch), TALLY_CONTEXT(counts));
  code_.emit(Inst::add, mem(kScratch, i64{sizeof(u64)} * probe), imm(1));
}

void Probes::count_visit(u8& visits) {
  code_.move(reg(kScratch), imm(reinterpret_cast<i64>(&visits)));
  code_.emit(Inst::add, mem(kScratch, 0, 1), imm(1, 1));
}

/// Adds or moves the value to the 8 bytes at that offset from where the pointer leads.
void Probes::write_through(const Arg& pointer, i64 offset, Inst inst, const Arg& value, vm::ValType type) {
  // Every other register may hold a value, so one is put aside for the moment.
  constexpr Reg kBase = rbp;
  code_.move(reg(kScratch, size_of(type)), value.is_imm() ? value : value.sized(size_of(type)));
  code_.move(TALLY_CONTEXT(scratch), reg(kBase));
  code_.move(reg(kBase), pointer);
  code_.emit(inst, mem(kBase, offset), reg(kScratch));
  code_.move(reg(kBase), TALLY_CONTEXT(scratch));
}

void Probes::count_length(u32 probe, Inst inst, const Arg& length, vm::ValType type) {
  write_through(TALLY_CONTEXT(counts), i64{sizeof(u64)} * probe, inst, length, type);
}

void Probes::note_reported_value(u32 place, const Arg& value, vm::ValType type) {
  write_through(TALLY_CONTEXT(cursor), offsetof(Cursor, reported_values) + sizeof(u64) * place, Inst::mov, value, type);
}

void Probes::note_reported_call(u32 position) {
  code_.move(reg(kScratch), imm(position));
  exits_.call_service(Service::reported_call);
}

}  // namespace tally::jit
