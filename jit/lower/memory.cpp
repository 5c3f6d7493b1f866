// Loads and stores, and their bounds.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

namespace layout = vm::layout;

/// Up to here, an access past the end faults in the guard, even through a Pointer that has grown since its check.
constexpr u64 kLargestGuardedOffset = layout::kGuardBytes - sizeof(vm::Value) - (1 << 16);
/// A constant address below this is written into the instruction. It must fit a signed displacement of 32 bits.
constexpr u64 kLargestDisplacement = 1 << 30;

}  // namespace

/// Pops the index, and gives the memory operand. An access that is out of bounds either traps here or is sure to fault
/// in the guard region. For that, a 64-bit index needs a comparison, and so does a sum with a very large offset.
MemoryOperand Compiler::address(const Instr& instr) {
  const u32 bytes = vm::info(instr.op).access_bytes();
  const Pointer pointer = values_.top().pointer;
  Arg index = values_.pop();
  const u64 offset = instr.value;
  const u64 fixed = index.bits() + offset;
  if (index.is_imm() && fixed >= offset && fixed < (module_.is64() ? kLargestGuardedOffset : kLargestDisplacement)) {
    return {mem(kMemoryBase, fixed, bytes), {Pointer::kZero}};
  }
  if (offset > kLargestGuardedOffset) {
    const Arg sum = values_.temporary(ValType::i64);
    code_.move(sum.sized(index.size), index);
    code_.move(reg(kScratch), imm(offset));
    code_.emit(Inst::add, sum, reg(kScratch));
    exits_.trap_if(Cond::below, vm::Trap::memory_out_of_bounds);
    code_.emit(Inst::cmp, sum, kMemorySize);
    exits_.trap_if(Cond::above, vm::Trap::memory_out_of_bounds);
    return {indexed(kMemoryBase, sum.reg, 0, 0, bytes)};
  }
  index = values_.in_reg(index, ValType::i64);
  if (module_.is64() && !values_.proven().is_near_bounds(pointer)) {
    code_.emit(Inst::cmp, index, kMemorySize);
    exits_.trap_if(Cond::above, vm::Trap::memory_out_of_bounds);
    if (has(Optimisation::proven_bounds) && pointer.value != Pointer::kUnknown) values_.proven().add_bounded(pointer);
  }
  return {indexed(kMemoryBase, index.reg, 0, offset, bytes), pointer};
}

/// A whole integer that goes straight into arithmetic is that instruction's memory operand.
bool Compiler::fuse_load(const Instr& instr, const MemoryOperand& from) {
  if (!has(Optimisation::fused_arithmetic) || (instr.op != Op::i32_load && instr.op != Op::i64_load)) return false;
  Inst inst = Inst::none;
  // clang-format off
  switch (ahead().op) {
    case Op::i32_add: case Op::i64_add: inst = Inst::add; break;
    case Op::i32_sub: case Op::i64_sub: inst = Inst::sub; break;
    case Op::i32_or: case Op::i64_or: inst = Inst::or_; break;
    case Op::i32_xor: case Op::i64_xor: inst = Inst::xor_; break;
    default: return false;
  }
  // clang-format on
  take_next();
  const Arg a = values_.pop();
  const Arg result = values_.result(instr.type, a);
  code_.move(result, a);
  barriers_.before_access(from, false);
  code_.emit(inst, result, from.place);
  return true;
}

void Compiler::load(const Instr& instr) {
  const bool is_lane = vm::info(instr.op).accesses_lane();
  const Arg vector = is_lane ? values_.pop_reg() : Arg{};
  const MemoryOperand operand = address(instr);
  if (fuse_load(instr, operand)) return;
  const Arg& from = operand.place;
  const Arg index = from.index != no_reg ? reg(from.index) : Arg{};
  const Arg to = values_.result(instr.type, is_lane ? vector : index);
  barriers_.before_access(operand, false);
  const Arg lane = imm(instr.lane);
  switch (instr.op) {
    case Op::i32_load8_s:
    case Op::i32_load16_s:
    case Op::i64_load8_s:
    case Op::i64_load16_s: return code_.emit(Inst::movsx, to, from);
    case Op::i32_load8_u:
    case Op::i32_load16_u:
    case Op::i64_load8_u:
    case Op::i64_load16_u: return code_.emit(Inst::movzx, to.sized(4), from);
    case Op::i64_load32_s: return code_.emit(Inst::movsxd, to, from);
    case Op::v128_load8x8_s: return code_.emit(Inst::vpmovsxbw, to, from);
    case Op::v128_load8x8_u: return code_.emit(Inst::vpmovzxbw, to, from);
    case Op::v128_load16x4_s: return code_.emit(Inst::vpmovsxwd, to, from);
    case Op::v128_load16x4_u: return code_.emit(Inst::vpmovzxwd, to, from);
    case Op::v128_load32x2_s: return code_.emit(Inst::vpmovsxdq, to, from);
    case Op::v128_load32x2_u: return code_.emit(Inst::vpmovzxdq, to, from);
    case Op::v128_load8_splat: return code_.emit(Inst::vpbroadcastb, to, from);
    case Op::v128_load16_splat: return code_.emit(Inst::vpbroadcastw, to, from);
    case Op::v128_load32_splat: return code_.emit(Inst::vpbroadcastd, to, from);
    case Op::v128_load64_splat: return code_.emit(Inst::vpbroadcastq, to, from);
    case Op::v128_load8_lane: return code_.emit(Inst::vpinsrb, to, vector, from, lane);
    case Op::v128_load16_lane: return code_.emit(Inst::vpinsrw, to, vector, from, lane);
    case Op::v128_load32_lane: return code_.emit(Inst::vpinsrd, to, vector, from, lane);
    case Op::v128_load64_lane: return code_.emit(Inst::vpinsrq, to, vector, from, lane);
    // A narrow move clears the rest of the register.
    default: return code_.move(to.sized(from.size), from);
  }
}

/// Makes a NaN canonical in memory, once it is stored. A test of the float would wait for it in the processor's queue
/// for vector instructions, which such code fills already.
void Compiler::store_pending_nan(const Instr& instr, PendingNan shape) {
  const Arg value = values_.pop_reg(shape);
  const MemoryOperand operand = address(instr);
  const Arg& to = operand.place;
  barriers_.before_access(operand, true);
  code_.move(to, value);
  // Arithmetic gives only quiet NaNs, so the top four bytes, without the sign, are above those of infinity.
  const bool is_double = shape == PendingNan::f64;
  const Arg top = reg(kScratch, 4);
  const Label repair = code_.label();
  code_.move(top, to.shifted(to.size - 4).sized(4));
  code_.emit(Inst::add, top, top);
  code_.emit(Inst::cmp, top, imm(is_double ? 0xffe0'0000 : 0xff00'0000, 4));
  code_.jump(repair, Cond::above);
  const Label done = code_.here();
  const Assembler::Cold cold(code_);
  code_.bind(repair);
  code_.move(to, imm(is_double ? vm::kCanonicalNan64 : vm::kCanonicalNan32));
  code_.jump(done);
}

void Compiler::store(const Instr& instr) {
  const PendingNan shape = values_.pending_nan_of(values_.top());
  if (shape == PendingNan::f32 || shape == PendingNan::f64) return store_pending_nan(instr, shape);
  const Arg value = values_.top().at.is_imm() ? values_.pop_operand() : values_.pop_reg();
  const MemoryOperand operand = address(instr);
  const Arg& to = operand.place;
  barriers_.before_access(operand, true);
  if (!vm::info(instr.op).accesses_lane()) return code_.move(to, value);
  constexpr std::array kExtract{Inst::vpextrb, Inst::vpextrw, Inst::vpextrd, Inst::vpextrq};
  code_.emit(kExtract.at(std::countr_zero(to.size)), to, value, imm(instr.lane));
}

}  // namespace tally::jit
