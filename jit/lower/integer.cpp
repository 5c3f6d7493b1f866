// Integer arithmetic, apart from division.
#include "jit/lower/compiler.hpp"

namespace tally::jit {

#define BOTH_INTEGERS(name) \
  case Op::i32_##name:      \
  case Op::i64_##name

void Compiler::scalar(const Instr& instr) {
  const ValType type = instr.type;
  // clang-format off
  switch (instr.op) {
    BOTH_INTEGERS(eqz): {
      Test test = pop_condition();
      test.cond = Cond::equal;
      return use_test(test);
    }
    BOTH_INTEGERS(eq): return compare(Cond::equal);
    BOTH_INTEGERS(ne): return compare(Cond::not_equal);
    BOTH_INTEGERS(lt_s): return compare(Cond::less);
    BOTH_INTEGERS(lt_u): return compare(Cond::below);
    BOTH_INTEGERS(gt_s): return compare(Cond::greater);
    BOTH_INTEGERS(gt_u): return compare(Cond::above);
    BOTH_INTEGERS(le_s): return compare(Cond::less_equal);
    BOTH_INTEGERS(le_u): return compare(Cond::below_equal);
    BOTH_INTEGERS(ge_s): return compare(Cond::greater_equal);
    BOTH_INTEGERS(ge_u): return compare(Cond::above_equal);
    BOTH_INTEGERS(clz): return unary(Inst::lzcnt, type, size_of(type));
    BOTH_INTEGERS(ctz):
      if (fuse_low_bit_test(type)) return;
      return unary(Inst::tzcnt, type, size_of(type));
    BOTH_INTEGERS(popcnt): return unary(Inst::popcnt, type, size_of(type));
    BOTH_INTEGERS(add): return add(type);
    BOTH_INTEGERS(sub):
      if (Arg& b = values_.top().at; b.is_imm()) {
        b = imm(0 - b.bits(), b.size);
        return add(type);
      }
      return binary(Inst::sub, type);
    BOTH_INTEGERS(mul): return multiply(type);
    BOTH_INTEGERS(div_s): return divide(type, true, false);
    BOTH_INTEGERS(div_u): return divide(type, false, false);
    BOTH_INTEGERS(rem_s): return divide(type, true, true);
    BOTH_INTEGERS(rem_u): return divide(type, false, true);
    BOTH_INTEGERS(and):
      if (fuse_mask_test(type) || mask_low_half(type)) return;
      return binary(Inst::and_, type);
    BOTH_INTEGERS(or): return binary(Inst::or_, type);
    BOTH_INTEGERS(xor):
      if (fuse_and_not(type)) return;
      return binary(Inst::xor_, type);
    BOTH_INTEGERS(shl): return shift(type, Inst::shl, Inst::shlx);
    BOTH_INTEGERS(shr_s): return shift(type, Inst::sar, Inst::sarx);
    BOTH_INTEGERS(shr_u): return shift(type, Inst::shr, Inst::shrx);
    BOTH_INTEGERS(rotl): return rotate(type, true);
    BOTH_INTEGERS(rotr): return rotate(type, false);
    BOTH_INTEGERS(extend8_s): return unary(Inst::movsx, type, 1);
    BOTH_INTEGERS(extend16_s): return unary(Inst::movsx, type, 2);
    case Op::i64_extend32_s:
    case Op::i64_extend_i32_s: return unary(Inst::movsxd, type, 4);
    case Op::i64_extend_i32_u:
    case Op::i32_wrap_i64: return resize_integer(type);
    default: return floating(instr);
  }
  // clang-format on
}

/// An inversion whose result goes straight into an `and`, with the operand beneath or a local, is one `andn`.
bool Compiler::fuse_and_not(ValType type) {
  if (!has(Optimisation::fused_arithmetic)) return false;
  const Op conjunction = type == ValType::i32 ? Op::i32_and : Op::i64_and;
  const bool other_follows = ahead().op == Op::local_get && ahead(2).op == conjunction;
  if (!values_.top().at.is_imm() || values_.top().at.value != -1 || (!other_follows && ahead().op != conjunction))
    return false;
  values_.drop(1);
  const Arg inverted = values_.pop_reg();
  if (other_follows) values_.get_local(take_next().index);
  take_next();
  const Arg other = values_.pop_reg_or_mem();
  code_.emit(Inst::andn, values_.result(type, inverted, other), inverted, other);
  return true;
}

/// An `i64.and` with 0xffffffff is a 32-bit move. No immediate could hold that mask.
bool Compiler::mask_low_half(ValType type) {
  if (type != ValType::i64 || !values_.top().at.is_imm(0xffff'ffff) || !has(Optimisation::strength_reduction)) {
    return false;
  }
  values_.drop(1);
  const Arg a = values_.pop_reg_or_mem();
  code_.emit(Inst::mov, values_.result(type, a).sized(4), a.sized(4));
  return true;
}

void Compiler::binary(Inst inst, ValType type) {
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  const bool commutes = inst != Inst::sub;
  if (commutes && a.is_imm()) std::swap(a, b);
  const bool is_low_mask = b.is_imm(0xff) || b.is_imm(0xffff);
  if (inst == Inst::and_ && is_low_mask && !a.is_imm() && has(Optimisation::strength_reduction)) {
    return code_.emit(Inst::movzx, values_.result(type, a).sized(4), a.sized(b.value == 0xff ? 1 : 2));
  }
  const Arg result = values_.result(type, a, commutes ? b : Arg{});
  if (commutes && b.is(result.reg)) std::swap(a, b);
  code_.move(result, a);
  code_.emit(inst, result, b);
}

void Compiler::add(ValType type) {
  const bool is_constant_first = values_.top(1).at.is_imm();
  const Arg constant = values_.top(is_constant_first ? 1 : 0).at;
  const Pointer sum =
      constant.is_imm() ? values_.top(is_constant_first ? 0 : 1).pointer.plus(constant.value) : Pointer{};
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  if (!a.is_reg()) std::swap(a, b);
  if (a.is_imm()) std::swap(a, b);
  const Arg result = values_.result(type, a, b);
  values_.top().pointer = sum;
  if (b.is(result.reg)) std::swap(a, b);
  if (a.is_reg() && a.reg != result.reg && !b.is_mem()) {
    return code_.emit(Inst::lea, result, b.is_imm() ? mem(a.reg, b.value) : indexed(a.reg, b.reg, 0, 0));
  }
  code_.move(result, a);
  code_.emit(Inst::add, result, b);
}

void Compiler::multiply(ValType type) {
  if (!values_.top().at.is_imm() || !fits_i32(values_.top().at.value)) {
    Arg b = values_.pop_reg();
    Arg a = values_.pop_reg_or_mem();
    const Arg result = values_.result(type, b, a);
    if (a.is(result.reg)) std::swap(a, b);
    code_.move(result, b);
    return code_.emit(Inst::imul, result, a);
  }
  const bool reduces = has(Optimisation::strength_reduction);
  if (Arg& top = values_.top().at; reduces && std::has_single_bit(top.bits())) {
    top = imm(std::countr_zero(top.bits()), top.size);
    return shift(type, Inst::shl, Inst::shlx);
  }
  const Arg factor = values_.pop();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a);
  if (reduces && (factor.value == 3 || factor.value == 5 || factor.value == 9)) {
    return code_.emit(Inst::lea, result, indexed(a.reg, a.reg, std::countr_zero(factor.bits() - 1), 0));
  }
  code_.emit(Inst::imul, result, a, factor);
}

/// `base + (x << shift)`, with the base beneath or a local or constant that follows, is one `lea`.
bool Compiler::fuse_scaled_add(ValType type, u8 shift) {
  if (!has(Optimisation::fused_arithmetic)) return false;
  const Op add = type == ValType::i32 ? Op::i32_add : Op::i64_add;
  const Instr& next = ahead();
  const bool is_constant = (next.op == Op::i32_const || (next.op == Op::i64_const && fits_i32(next.value)));
  if (next.op != add && !((is_constant || next.op == Op::local_get) && ahead(2).op == add)) return false;
  const bool base_follows = next.op != add;
  if (base_follows) {
    take_next();
    if (is_constant) {
      values_.push(type, imm(next.value, size_of(type)));
    } else {
      values_.get_local(next.index);
    }
  }
  take_next();
  Arg base = values_.pop_operand();
  Arg scaled = values_.pop_operand();
  if (!base_follows) std::swap(base, scaled);
  scaled = values_.in_reg(scaled, type);
  if (!base.is_imm()) base = values_.in_reg(base, type);
  const Arg result = values_.result(type, scaled, base);
  code_.emit(Inst::lea, result, indexed(base.reg, scaled.reg, shift, base.is_imm() ? base.value : 0));
  return true;
}

void Compiler::shift(ValType type, Inst by_constant, Inst by_register) {
  if (!values_.top().at.is_imm()) {
    const Arg count = values_.pop_reg();
    const Arg a = values_.pop_reg();
    return code_.emit(by_register, values_.result(type, a, count), a, count);
  }
  const u8 count = values_.pop().value & (8 * size_of(type) - 1);
  if (by_constant == Inst::shl && count <= 3 && fuse_scaled_add(type, count)) return;
  const Arg a = values_.pop();
  const Arg result = values_.result(type, a);
  code_.move(result, a);
  code_.emit(by_constant, result, imm(count));
}

void Compiler::rotate(ValType type, bool is_left) {
  const u8 size = size_of(type);
  if (values_.top().at.is_imm()) {
    const u64 count = values_.pop().bits();
    const Arg a = values_.pop_reg_or_mem();
    return code_.emit(Inst::rorx, values_.result(type, a), a, imm((is_left ? 0 - count : count) & (8 * size - 1)));
  }
  // Two shifts, since a rotation would need its count in cl.
  const Arg count = values_.pop_reg();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a, count);
  const Arg other = reg(kScratch, size);
  code_.move(other, count);
  code_.emit(Inst::neg, other);
  code_.emit(is_left ? Inst::shrx : Inst::shlx, other, a, other);
  code_.emit(is_left ? Inst::shlx : Inst::shrx, result, a, count);
  code_.emit(Inst::or_, result, other);
}

void Compiler::unary(Inst inst, ValType type, u8 from_bytes) {
  const Arg a = values_.pop_reg_or_mem();
  code_.emit(inst, values_.result(type, a), a.sized(from_bytes));
}

void Compiler::resize_integer(ValType type) {
  const Arg a = values_.pop();
  if (a.is_imm()) return values_.push(type, imm(a.bits(), size_of(type)));
  if (type == ValType::i32 && is_tested_next()) return use_test(test_of(a.sized(4), type));
  const Arg result = values_.result(type, a);
  // A move of a register to itself is what clears its upper half.
  if (type == ValType::i32 && a.is(result.reg)) return code_.emit(Inst::mov, result, result);
  code_.move(result.sized(4), a.sized(4));
}

}  // namespace tally::jit
