// Integer arithmetic and comparisons.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

/// The condition that holds once the operands have changed places.
constexpr Cond mirrored(Cond cond) {
  switch (cond) {
    case Cond::below: return Cond::above;
    case Cond::above: return Cond::below;
    case Cond::below_equal: return Cond::above_equal;
    case Cond::above_equal: return Cond::below_equal;
    case Cond::less: return Cond::greater;
    case Cond::greater: return Cond::less;
    case Cond::less_equal: return Cond::greater_equal;
    case Cond::greater_equal: return Cond::less_equal;
    default: return cond;
  }
}

}  // namespace

#define BOTH(name)     \
  case Op::i32_##name: \
  case Op::i64_##name

void Compiler::scalar(const Instr& instr) {
  const ValType type = instr.type;
  // clang-format off
  switch (instr.op) {
    BOTH(eqz): {
      Test test = pop_condition();
      test.cond = Cond::equal;
      return use_test(test);
    }
    BOTH(eq): return compare(Cond::equal);
    BOTH(ne): return compare(Cond::not_equal);
    BOTH(lt_s): return compare(Cond::less);
    BOTH(lt_u): return compare(Cond::below);
    BOTH(gt_s): return compare(Cond::greater);
    BOTH(gt_u): return compare(Cond::above);
    BOTH(le_s): return compare(Cond::less_equal);
    BOTH(le_u): return compare(Cond::below_equal);
    BOTH(ge_s): return compare(Cond::greater_equal);
    BOTH(ge_u): return compare(Cond::above_equal);
    BOTH(clz): return unary(kIdLzcnt, type, size_of(type));
    BOTH(ctz): return unary(kIdTzcnt, type, size_of(type));
    BOTH(popcnt): return unary(kIdPopcnt, type, size_of(type));
    BOTH(add): return add(type);
    BOTH(sub):
      if (Arg& b = values_.top().at; b.is_imm()) {
        b = imm(0 - b.bits(), b.size);
        return add(type);
      }
      return binary(kIdSub, type);
    BOTH(mul): return multiply(type);
    BOTH(div_s): return divide(type, true, false);
    BOTH(div_u): return divide(type, false, false);
    BOTH(rem_s): return divide(type, true, true);
    BOTH(rem_u): return divide(type, false, true);
    BOTH(and): return binary(kIdAnd, type);
    BOTH(or): return binary(kIdOr, type);
    BOTH(xor): return fuse_and_not(type) ? void() : binary(kIdXor, type);
    BOTH(shl): return shift(instr, kIdShl, kIdShlx);
    BOTH(shr_s): return shift(instr, kIdSar, kIdSarx);
    BOTH(shr_u): return shift(instr, kIdShr, kIdShrx);
    BOTH(rotl): return rotate(type, true);
    BOTH(rotr): return rotate(type, false);
    BOTH(extend8_s): return unary(kIdMovsx, type, 1);
    BOTH(extend16_s): return unary(kIdMovsx, type, 2);
    case Op::i64_extend32_s:
    case Op::i64_extend_i32_s: return unary(kIdMovsxd, type, 4);
    case Op::i64_extend_i32_u:
    case Op::i32_wrap_i64: return resize_integer(type);
    default: return floating(instr);
  }
  // clang-format on
}

/// An inversion whose result goes straight into an `and`, with the operand beneath or a local, is one `andn`.
bool Compiler::fuse_and_not(ValType type) {
  const Op conjunction = type == ValType::i32 ? Op::i32_and : Op::i64_and;
  const bool other_follows = ahead().op == Op::local_get && ahead(2).op == conjunction;
  if (!values_.top().at.is_imm() || values_.top().at.value != -1 || (!other_follows && ahead().op != conjunction))
    return false;
  values_.drop(1);
  const Arg inverted = values_.pop_reg();
  if (other_follows) values_.get_local(take_next().index);
  take_next();
  const Arg other = values_.top().at.is_imm() ? values_.pop_reg() : values_.pop();
  code_.emit(kIdAndn, values_.result(type, inverted, other), inverted, other);
  return true;
}

void Compiler::binary(InstId id, ValType type) {
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  const bool commutes = id != kIdSub;
  if (commutes && a.is_imm()) std::swap(a, b);
  if (id == kIdAnd) {
    const Op next = ahead().op;
    if (next == Op::br_if || next == Op::if_ || next == Op::select || next == Op::i32_eqz || next == Op::i64_eqz) {
      if (b.is_mem()) std::swap(a, b);
      if (a.is_imm()) a = values_.in_reg(a, type);
      if (b.is_mem()) b = values_.in_reg(b, type);
      if (next == Op::i64_eqz) take_next();
      return use_test({kIdTest, a, b, next == Op::i64_eqz ? Cond::equal : Cond::not_equal});
    }
    if (b.is_imm() && !a.is_imm() && (b.value == 0xff || b.value == 0xffff)) {
      return code_.emit(kIdMovzx, values_.result(type, a).sized(4), a.sized(b.value == 0xff ? 1 : 2));
    }
  }
  const Arg result = values_.result(type, a, commutes ? b : Arg{});
  if (commutes && b.is(result.reg)) std::swap(a, b);
  code_.move(result, a);
  code_.emit(id, result, b);
}

void Compiler::add(ValType type) {
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  if (!a.is_reg()) std::swap(a, b);
  if (a.is_imm()) std::swap(a, b);
  const Arg result = values_.result(type, a, b);
  if (b.is(result.reg)) std::swap(a, b);
  if (a.is_reg() && a.reg != result.reg && !b.is_mem()) {
    return code_.emit(kIdLea, result, b.is_imm() ? mem(a.reg, b.value) : indexed(a.reg, b.reg, 0, 0));
  }
  code_.move(result, a);
  code_.emit(kIdAdd, result, b);
}

void Compiler::multiply(ValType type) {
  if (!values_.top().at.is_imm() || !fits_i32(values_.top().at.value)) {
    Arg b = values_.pop_reg();
    Arg a = values_.top().at.is_imm() ? values_.pop_reg() : values_.pop();
    const Arg result = values_.result(type, b, a);
    if (a.is(result.reg)) std::swap(a, b);
    code_.move(result, b);
    return code_.emit(kIdImul, result, a);
  }
  const Arg factor = values_.pop();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a);
  if (factor.value == 3 || factor.value == 5 || factor.value == 9) {
    return code_.emit(kIdLea, result, indexed(a.reg, a.reg, std::countr_zero(factor.bits() - 1), 0));
  }
  code_.emit(kIdImul, result, a, factor);
}

/// `base + (x << shift)`, with the base beneath or a local or constant that follows, is one `lea`.
bool Compiler::fuse_scaled_add(ValType type, u8 shift) {
  const Op add = type == ValType::i32 ? Op::i32_add : Op::i64_add;
  const Instr& next = ahead();
  const bool is_constant = (next.op == Op::i32_const || (next.op == Op::i64_const && fits_i32(next.value)));
  if (next.op != add && !((is_constant || next.op == Op::local_get) && ahead(2).op == add)) return false;
  const bool base_follows = next.op != add;
  if (base_follows) {
    take_next();
    is_constant ? values_.push(type, imm(next.value, size_of(type))) : values_.get_local(next.index);
  }
  take_next();
  Arg base = values_.pop_operand();
  Arg scaled = values_.pop_operand();
  if (!base_follows) std::swap(base, scaled);
  scaled = values_.in_reg(scaled, type);
  if (!base.is_imm()) base = values_.in_reg(base, type);
  const Arg result = values_.result(type, scaled, base);
  code_.emit(kIdLea, result, indexed(base.reg, scaled.reg, shift, base.is_imm() ? base.value : 0));
  return true;
}

void Compiler::shift(const Instr& instr, InstId by_constant, InstId by_register) {
  const ValType type = instr.type;
  if (!values_.top().at.is_imm()) {
    const Arg count = values_.pop_reg();
    const Arg a = values_.pop_reg();
    return code_.emit(by_register, values_.result(type, a, count), a, count);
  }
  const u8 count = values_.pop().value & (8 * size_of(type) - 1);
  if (by_constant == kIdShl && count <= 3 && fuse_scaled_add(type, count)) return;
  const Arg a = values_.pop();
  const Arg result = values_.result(type, a);
  code_.move(result, a);
  code_.emit(by_constant, result, imm(count));
}

void Compiler::rotate(ValType type, bool is_left) {
  const u8 size = size_of(type);
  if (values_.top().at.is_imm()) {
    const u64 count = values_.pop().bits();
    const Arg a = values_.top().at.is_imm() ? values_.pop_reg() : values_.pop();
    return code_.emit(kIdRorx, values_.result(type, a), a, imm((is_left ? 0 - count : count) & (8 * size - 1)));
  }
  // Two shifts, since a rotation would need its count in cl.
  const Arg count = values_.pop_reg();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a, count);
  const Arg other = reg(kScratch, size);
  code_.move(other, count);
  code_.emit(kIdNeg, other);
  code_.emit(is_left ? kIdShrx : kIdShlx, other, a, other);
  code_.emit(is_left ? kIdShlx : kIdShrx, result, a, count);
  code_.emit(kIdOr, result, other);
}

/// By multiplying with a reciprocal (Granlund and Montgomery, 1994), for divisors that cannot trap.
bool Compiler::divide_by_constant(ValType type, bool is_signed, bool is_remainder) {
  const Arg divisor = values_.top().at;
  const u8 size = size_of(type);
  if (!divisor.is_imm() || divisor.value < 2 || !fits_i32(divisor.value) || (is_signed && size == 8)) return false;
  const u64 d = divisor.bits();
  const u32 log = std::bit_width(d - 1);
  if (!is_signed && std::has_single_bit(d)) {
    values_.top().at = imm(is_remainder ? d - 1 : log, size);
    is_remainder ? binary(kIdAnd, type) : shift({.op = Op::i64_shr_u, .type = type}, kIdShr, kIdShrx);
    return true;
  }
  values_.claim(rdx);
  values_.drop(1);
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a);
  const Arg quotient = reg(rdx, size);
  if (is_signed) {
    code_.emit(kIdMovsxd, reg(rax), a);
    code_.move(reg(rdx), imm((u64{1} << (31 + log)) / d + 1));
    code_.emit(kIdImul, reg(rdx), reg(rax));
    code_.emit(kIdSar, reg(rdx), imm(31 + log));
    code_.emit(kIdShr, reg(rax), imm(63));
    code_.emit(kIdAdd, quotient, reg(rax, 4));
  } else if (size == 4) {
    code_.move(reg(rdx), imm(~u64{0} / d + 1));
    code_.emit(kIdMulx, reg(rdx), reg(rax), a.sized(8));
  } else {
    code_.move(reg(rdx), imm(static_cast<u64>((__uint128_t{(u64{1} << log) - d} << 64) / d + 1)));
    code_.emit(kIdMulx, reg(rdx), reg(rax), a);
    code_.move(reg(rax), a);
    code_.emit(kIdSub, reg(rax), reg(rdx));
    code_.emit(kIdShr, reg(rax), imm(1));
    code_.emit(kIdAdd, reg(rdx), reg(rax));
    code_.emit(kIdShr, reg(rdx), imm(log - 1));
  }
  if (is_remainder) code_.emit(kIdImul, quotient, quotient, divisor);
  code_.move(result, is_remainder ? a : quotient);
  if (is_remainder) code_.emit(kIdSub, result, quotient);
  return true;
}

void Compiler::divide(ValType type, bool is_signed, bool is_remainder) {
  if (divide_by_constant(type, is_signed, is_remainder)) return;
  values_.claim(rdx);
  const Arg b = values_.pop_reg();
  const Arg a = values_.pop();
  const Arg result = values_.result(type, a, b);
  const Arg low = reg(rax, b.size);
  const Arg high = reg(rdx, b.size);
  const Label done = code_.label();
  code_.emit(kIdTest, b, b);
  trap_if(Cond::equal, vm::Trap::divide_by_zero);
  code_.move(low, a);
  if (is_signed) {
    const Label by_minus_one = code_.label();
    code_.emit(kIdCmp, b, imm(-1));
    code_.jump(by_minus_one, Cond::equal);
    b.size == 8 ? code_.emit(kIdCqo) : code_.emit(kIdCdq);

    const Assembler::Cold cold(code_);
    code_.bind(by_minus_one);
    is_remainder ? code_.emit(kIdXor, high, high) : code_.emit(kIdNeg, low);
    code_.jump(done, Cond::no_overflow);
    trap(vm::Trap::integer_overflow);
  } else {
    code_.emit(kIdXor, high.sized(4), high.sized(4));
  }
  code_.emit(is_signed ? kIdIdiv : kIdDiv, b);
  code_.bind(done);
  code_.move(result, is_remainder ? high : low);
}

void Compiler::compare(Cond cond) {
  const ValType type = values_.top().type;
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  if (a.is_imm() && !b.is_imm()) {
    std::swap(a, b);
    cond = mirrored(cond);
  }
  if (a.is_imm() || (a.is_mem() && b.is_mem())) a = values_.in_reg(a, type);
  use_test(a.is_reg() && b.is_imm() && b.value == 0 ? Test{kIdTest, a, a, cond} : Test{kIdCmp, a, b, cond});
}

void Compiler::unary(InstId id, ValType type, u8 from_bytes) {
  const Arg a = values_.top().at.is_imm() ? values_.pop_reg() : values_.pop();
  code_.emit(id, values_.result(type, a), a.sized(from_bytes));
}

void Compiler::resize_integer(ValType type) {
  const Arg a = values_.pop();
  if (a.is_imm()) return values_.push(type, imm(a.bits(), size_of(type)));
  const Arg result = values_.result(type, a);
  // A move of a register to itself is what clears its upper half.
  type == ValType::i32&& a.is(result.reg) ? code_.emit(kIdMov, result, result)
                                          : code_.move(result.sized(4), a.sized(4));
}

}  // namespace tally::jit
