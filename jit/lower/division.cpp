// Integer division and remainders.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

/// Divides by multiplying with a reciprocal (Granlund and Montgomery, 1994). Gives false unless the divisor is a
/// constant from 2 up that fits an immediate, and so cannot trap.
bool Compiler::divide_by_constant(ValType type, bool is_signed, bool is_remainder) {
  const Arg divisor = values_.top().at;
  const u8 size = size_of(type);
  if (!divisor.is_imm() || divisor.value < 2 || !fits_i32(divisor.value)) return false;
  const u64 d = divisor.bits();
  const u32 log = std::bit_width(d - 1);
  if (!is_signed && std::has_single_bit(d)) {
    values_.top().at = imm(is_remainder ? d - 1 : log, size);
    if (is_remainder) {
      binary(Inst::and_, type);
    } else {
      shift(type, Inst::shr, Inst::shrx);
    }
    return true;
  }
  values_.claim(rdx);
  values_.drop(1);
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a);
  const Arg quotient = reg(rdx, size);
  if (is_signed && size == 8) {
    // The reciprocal needs 64 bits without a sign, so the product lacks one dividend, which is then added.
    code_.move(reg(rax), imm(static_cast<u64>((__uint128_t{1} << (63 + log)) / d + 1)));
    code_.emit(Inst::imul, reg(rdx), reg(rax), a);
    code_.emit(Inst::add, reg(rdx), a);
    code_.emit(Inst::sar, reg(rdx), imm(log - 1));
    code_.move(reg(rax), a);
    code_.emit(Inst::shr, reg(rax), imm(63));
    code_.emit(Inst::add, quotient, reg(rax));
  } else if (is_signed) {
    code_.emit(Inst::movsxd, reg(rax), a);
    code_.move(reg(rdx), imm((u64{1} << (31 + log)) / d + 1));
    code_.emit(Inst::imul, reg(rdx), reg(rax));
    code_.emit(Inst::sar, reg(rdx), imm(31 + log));
    code_.emit(Inst::shr, reg(rax), imm(63));
    code_.emit(Inst::add, quotient, reg(rax, 4));
  } else if (size == 4) {
    code_.move(reg(rdx), imm(~u64{0} / d + 1));
    code_.emit(Inst::mulx, reg(rdx), reg(rax), a.sized(8));
  } else {
    code_.move(reg(rdx), imm(static_cast<u64>((__uint128_t{(u64{1} << log) - d} << 64) / d + 1)));
    code_.emit(Inst::mulx, reg(rdx), reg(rax), a);
    code_.move(reg(rax), a);
    code_.emit(Inst::sub, reg(rax), reg(rdx));
    code_.emit(Inst::shr, reg(rax), imm(1));
    code_.emit(Inst::add, reg(rdx), reg(rax));
    code_.emit(Inst::shr, reg(rdx), imm(log - 1));
  }
  if (is_remainder) code_.emit(Inst::imul, quotient, quotient, divisor);
  code_.move(result, is_remainder ? a : quotient);
  if (is_remainder) code_.emit(Inst::sub, result, quotient);
  return true;
}

/// x86 faults where WebAssembly traps, so a divisor of zero is tested for first. So is -1, which takes a negation in
/// place of the division.
void Compiler::divide(ValType type, bool is_signed, bool is_remainder) {
  if (has(Optimisation::strength_reduction) && divide_by_constant(type, is_signed, is_remainder)) return;
  values_.claim(rdx);
  const Arg b = values_.pop_reg();
  const Arg a = values_.pop();
  const Arg result = values_.result(type, a, b);
  const Arg low = reg(rax, b.size);
  const Arg high = reg(rdx, b.size);
  const Label done = code_.label();
  code_.emit(Inst::test, b, b);
  exits_.trap_if(Cond::equal, vm::Trap::divide_by_zero);
  code_.move(low, a);
  if (is_signed) {
    const Label by_minus_one = code_.label();
    code_.emit(Inst::cmp, b, imm(-1));
    code_.jump(by_minus_one, Cond::equal);
    code_.emit(b.size == 8 ? Inst::cqo : Inst::cdq, high, low);

    const Assembler::Cold cold(code_);
    code_.bind(by_minus_one);
    if (is_remainder) {
      code_.emit(Inst::xor_, high, high);
    } else {
      code_.emit(Inst::neg, low);
    }
    code_.jump(done, Cond::no_overflow);
    exits_.trap(vm::Trap::integer_overflow);
  } else {
    code_.emit(Inst::xor_, high.sized(4), high.sized(4));
  }
  code_.emit(is_signed ? Inst::idiv : Inst::div, high, low, b);
  code_.bind(done);
  code_.move(result, is_remainder ? high : low);
}

}  // namespace tally::jit
