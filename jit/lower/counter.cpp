// The counter. A segment's price stays pending until something could tell: a test, a call or a return, or an edge to a
// label at which another amount is pending. A trap settles it afterwards, from the table of sites.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

using Node = vm::CallTree::Node;
using Cursor = vm::CallTree::Cursor;

/// Differences of two pending amounts must fit an immediate.
constexpr i64 kMostPending = 1 << 28;
/// Stands in for an amount that is patched later, and so must take four bytes.
constexpr i32 kPlaceholder = 1 << 20;

constexpr Reg kCallerNode = kSpareRegs[1];
constexpr Reg kCursor = kSpareRegs[2];
constexpr Reg kOwnNode = kSpareRegs[3];

}  // namespace

void Compiler::debit(i64 instructions) {
  if (instructions == 0) return;
  if (options_.metering == Metering::in_register) return code_.emit(kIdSub, reg(kCounter), imm(instructions));
  if (options_.metering == Metering::in_memory) return code_.emit(kIdSub, TALLY_CONTEXT(counter), imm(instructions));
  code_.move(reg(kScratch, 4), imm(instructions, 4));
  code_.call(stubs_.debit);
}

/// Follows a debit, whose flags it reads.
void Compiler::test_counter() {
  const Label exhausted = code_.label();
  code_.jump(exhausted, Cond::sign);
  const Label resumed = code_.here();
  const Assembler::Cold cold(code_);
  code_.bind(exhausted);
  call_service(Service::end_slice);
  code_.jump(resumed);
}

void Compiler::charge(const Instr& instr) {
  if (options_.metering == Metering::none) return;
  i64 owed = pending_ + static_cast<i64>(instr.value);
  for (; owed > kMostPending; owed -= kMostPending) debit(kMostPending);
  pending_ = static_cast<i32>(owed);
  if (instr.lane == 0) return;
  if (pending_ == 0) {
    code_.emit(kIdCmp, options_.metering == Metering::in_register ? reg(kCounter) : TALLY_CONTEXT(counter), imm(0));
  }
  settle();
  test_counter();
}

/// Binds the loop's label. In a loop of several segments, the head's debit also pays what is pending on the first back
/// edge, and the entry pays that much less; both amounts are patched in when that edge is reached.
void Compiler::charge_loop_head(Join& loop) {
  const vm::Block& block = body_->blocks[loop.block];
  u32 segment_end = position_ + 2;
  while (segment_end < block.end && body_->code[segment_end].op != Op::charge) ++segment_end;
  const bool is_patched =
      options_.metering == Metering::in_register && segment_end < block.end && ahead().value < u64{kMostPending};
  if (is_patched) {
    loop.entry_pending = std::exchange(pending_, 0);
    debit(kPlaceholder);
    loop.entry_price = code_.position();
    code_.patch(loop.entry_price, loop.entry_pending);
  }
  settle();
  code_.align(16);
  loop.label = code_.here();
  if (!is_patched) return;
  loop.first_segment = static_cast<i32>(take_next().value);
  debit(kPlaceholder);
  loop.head_price = code_.position();
  code_.patch(loop.head_price, loop.first_segment);
  test_counter();
}

void Compiler::adopt_back_edge(Join& loop) {
  loop.pending = pending_;
  code_.patch(std::exchange(loop.entry_price, 0), loop.entry_pending - pending_);
  code_.patch(loop.head_price, loop.first_segment + pending_);
}

/// CallTree::enter, inline.
void Compiler::enter_profile() {
  const Arg slot = reg(kScratch, 4);
  const auto edge = [](i64 field, u8 size) {
    return indexed(kCursor, kScratch, 0, offsetof(Cursor, edges) + field, size);
  };
  static_assert(sizeof(Cursor::Edge) == 32);
  const Label miss = code_.label();
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kCallerNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(mem(rsp, body_->frame_bytes() - 16), reg(kCallerNode));
  // Cursor::slot, times the size of an edge.
  code_.emit(kIdLea, slot, indexed(kCallerNode, kCallerNode, 0, 0, 4));
  code_.emit(kIdXor, slot, imm(Cursor::salt(function_) << 5, 4));
  code_.emit(kIdAnd, slot, imm((Cursor::kEdges - 1) << 5));
  code_.emit(kIdCmp, reg(kCallerNode), edge(offsetof(Cursor::Edge, from), 8));
  code_.jump(miss, Cond::not_equal);
  code_.emit(kIdCmp, edge(offsetof(Cursor::Edge, function), 4), imm(function_));
  code_.jump(miss, Cond::not_equal);
  code_.move(reg(kOwnNode), edge(offsetof(Cursor::Edge, to), 8));
  const Label found = code_.here();
  code_.emit(kIdAdd, mem(kOwnNode, offsetof(Node, calls)), imm(1));
  code_.emit(kIdSub, mem(kCallerNode, offsetof(Node, self)), reg(kCounter));
  code_.emit(kIdAdd, mem(kOwnNode, offsetof(Node, self)), reg(kCounter));
  code_.move(mem(kCursor, offsetof(Cursor, current)), reg(kOwnNode));

  const Assembler::Cold cold(code_);
  code_.bind(miss);
  code_.move(slot, imm(function_));
  call_service(Service::profile_child);
  code_.move(reg(kOwnNode), reg(kScratch));
  code_.jump(found);
}

/// CallTree::leave, inline.
void Compiler::leave_profile() {
  code_.move(reg(kCursor), TALLY_CONTEXT(cursor));
  code_.move(reg(kOwnNode), mem(kCursor, offsetof(Cursor, current)));
  code_.move(reg(kCallerNode), mem(rsp, body_->frame_bytes() - 16));
  code_.emit(kIdSub, mem(kOwnNode, offsetof(Node, self)), reg(kCounter));
  code_.emit(kIdAdd, mem(kCallerNode, offsetof(Node, self)), reg(kCounter));
  code_.move(mem(kCursor, offsetof(Cursor, current)), reg(kCallerNode));
}

}  // namespace tally::jit
