// memory.copy and memory.fill. Neither takes a register from a local.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

constexpr u32 kVectorBytes = sizeof(vm::Value);
/// A copy reads all its pieces before it writes any, since the ranges may overlap. That takes a register for each.
constexpr u32 kMostPieces = 8;
constexpr u64 kLongestInline = kMostPieces * kVectorBytes;
static_assert(kLongestInline <= kLongestShortCopy);

}  // namespace

void Compiler::copy_or_fill(const Instr& instr) {
  const Arg length = values_.top().at;
  const u64 shortest = instr.op == Op::memory_copy ? 1 : kVectorBytes;
  if (has(Optimisation::short_copies) && length.is_imm() && length.bits() >= shortest &&
      length.bits() <= kLongestInline) {
    values_.drop(1);
    return inline_copy_or_fill(instr.op, length.bits());
  }
  std::array<Arg, 3> operands;
  for (std::size_t i = operands.size(); i != 0; --i) operands[i - 1] = values_.pop();
  counter_.settle();
  call_short_copy(instr.op, operands);
}

/// The stub changes only the three registers that it takes its operands in, so those are put aside if they are in use.
void Compiler::call_short_copy(Op op, const std::array<Arg, 3>& operands) {
  assert(counter_.pending() == 0);
  const auto is_in_use = [&](u32 i) { return (values_.in_use() & bit(kGeneralArguments[i])) != 0; };
  for (u32 i = 0; i < operands.size(); ++i) {
    if (is_in_use(i)) moves_.add(transfer_cell(i, 8), reg(kGeneralArguments[i]));
    moves_.add(reg(kGeneralArguments[i]), operands[i]);
  }
  moves_.emit(code_);
  exits_.call_stub(op == Op::memory_copy ? stubs_.memory_copy : stubs_.memory_fill);
  for (u32 i = 0; i < operands.size(); ++i) {
    if (is_in_use(i)) code_.move(reg(kGeneralArguments[i]), transfer_cell(i, 8));
  }
}

/// A range that a chunk's state allows is in bounds, has been paid for and cannot fault, under every tracking.
/// In any other case, and at the end of a slice, the charge is taken back and the stub does the whole instruction.
void Compiler::inline_copy_or_fill(Op op, u32 length) {
  const bool is_copy = op == Op::memory_copy;
  const bool is_clearing = !is_copy && values_.top().at.is_imm(0);
  const Arg from = is_clearing ? values_.pop() : values_.pop_reg();
  const Arg to = values_.pop_reg();
  const u8 piece = std::min(std::bit_floor(length), kVectorBytes);
  const u32 pieces = (length + piece - 1) / piece;
  std::array<Arg, kMostPieces> held;
  for (u32 i = 0; i < pieces; ++i) {
    const ValType type = piece == kVectorBytes ? ValType::v128 : ValType::i64;
    held[i] = is_copy ? values_.temporary(type) : reg(kVectorScratch, kVectorBytes);
  }
  // The last piece ends where the range does, and may overlap the one before it.
  const auto piece_of = [&](const Arg& range, u32 i) {
    return indexed(kMemoryBase, range.reg, 0, std::min(i * piece, length - piece), piece);
  };

  const Label slow = code_.label();
  const u32 price = length * options_.costs->per_length;
  if (price != 0) {
    counter_.charge_length(price, slow);
  } else {
    counter_.settle();
  }
  const auto require = [&](const Arg& range, bool is_write) {
    if (module_.is64()) {
      code_.emit(Inst::cmp, range, kMemorySize);
      code_.jump(slow, Cond::above);
    }
    barriers_.require_state(piece_of(range, 0), length, is_write, slow);
  };
  require(to, true);
  if (is_copy) {
    require(from, false);
    for (u32 i = 0; i < pieces; ++i) {
      if (piece < 4) {
        code_.emit(Inst::movzx, held[i].sized(4), piece_of(from, i));
      } else {
        code_.move(held[i].sized(piece), piece_of(from, i));
      }
    }
  } else if (is_clearing) {
    code_.emit(Inst::vpxor, held[0], held[0], held[0]);
  } else {
    code_.emit(Inst::vmovd, held[0], from);
    code_.emit(Inst::vpbroadcastb, held[0], held[0]);
  }
  for (u32 i = 0; i < pieces; ++i) code_.move(piece_of(to, i), held[i].sized(piece));
  const Label done = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  counter_.debit(-i64{price});
  call_short_copy(op, {to, from, imm(length)});
  code_.jump(done);
}

}  // namespace tally::jit
