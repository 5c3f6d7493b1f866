// Comparisons, and what uses them: a branch, a select, or a 0 or 1 in a register.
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

Compiler::Test Compiler::test_of(Arg value, ValType type) {
  if (value.is_imm()) value = values_.in_reg(value, type);
  if (value.is_reg()) return {Inst::test, value, value, Cond::not_equal};
  return {Inst::cmp, value, imm(0), Cond::not_equal};
}

Compiler::Test Compiler::pop_condition() {
  const ValType type = values_.top().type;
  return test_of(values_.pop(), type);
}

/// Whether the next instruction only asks whether this one's result, an i32, is zero.
bool Compiler::is_tested_next() const {
  const Op next = ahead().op;
  return has(Optimisation::fused_tests) &&
         (next == Op::br_if || next == Op::if_ || next == Op::select || next == Op::i32_eqz);
}

/// An `and` whose result is only compared with zero is one `test`.
bool Compiler::fuse_mask_test(ValType type) {
  const bool is_negated = ahead().op == Op::i64_eqz && has(Optimisation::fused_tests);
  if (!is_negated && (type != ValType::i32 || !is_tested_next())) return false;
  Arg b = values_.pop_operand();
  Arg a = values_.pop_operand();
  if (a.is_imm() || b.is_mem()) std::swap(a, b);
  if (a.is_imm()) a = values_.in_reg(a, type);
  if (b.is_mem()) b = values_.in_reg(b, type);
  if (is_negated) take_next();
  use_test({Inst::test, a, b, is_negated ? Cond::equal : Cond::not_equal});
  return true;
}

/// A count of trailing zeros is zero just if the lowest bit is set, which is how Motoko tells pointers from numbers.
bool Compiler::fuse_low_bit_test(ValType type) {
  if (!has(Optimisation::fused_tests)) return false;
  const bool is_negated = ahead().op == Op::i64_eqz;
  const Op user = ahead(ahead().op == Op::i32_wrap_i64 ? 2 : 1).op;
  const bool is_i32 = type == ValType::i32 || ahead().op == Op::i32_wrap_i64;
  if (!is_negated && (!is_i32 || (user != Op::br_if && user != Op::if_ && user != Op::i32_eqz))) return false;
  const Arg value = values_.pop_reg_or_mem();
  if (type == ValType::i64) take_next();
  use_test({Inst::test, value.sized(1), imm(1), is_negated ? Cond::not_equal : Cond::equal});
  return true;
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
  use_test(a.is_reg() && b.is_imm() && b.value == 0 ? Test{Inst::test, a, a, cond} : Test{Inst::cmp, a, b, cond});
}

/// Fuses the test into the branch or select that follows, if one does. Negations and changes of width in between only
/// change its condition.
void Compiler::use_test(Test test) {
  while (has(Optimisation::fused_tests)) {
    const Op next = ahead().op;
    if (next == Op::br_if) return branch_if(take_next().index, test);
    if (next == Op::if_) return open_if(take_next().index, test);
    if (next == Op::select) return select(take_next().type, test);
    if (next == Op::i64_extend_i32_u && (ahead(2).op == Op::i32_wrap_i64 || ahead(2).op == Op::i64_eqz)) {
      take_next();
    } else if (next != Op::i32_eqz) {
      break;
    }
    const bool is_negation = take_next().op != Op::i32_wrap_i64;
    if (is_negation) test.cond = !test.cond;
  }
  const Arg result = values_.result(ValType::i32, test.a, test.b);
  const bool is_fresh = !test.a.is(result.reg) && !test.b.is(result.reg);
  if (is_fresh) code_.emit(Inst::xor_, result, result);
  emit_test(test);
  code_.set_if(test.cond, is_fresh ? result.reg : kScratch);
  if (!is_fresh) code_.emit(Inst::movzx, result, reg(kScratch, 1));
}

void Compiler::select(ValType type, Test test) {
  Arg otherwise = values_.pop();
  Arg chosen = values_.pop();
  const Arg result = values_.result(type, chosen, otherwise);
  if (otherwise.is(result.reg) || (otherwise.is_imm() && !chosen.is(result.reg))) {
    std::swap(chosen, otherwise);
    test.cond = !test.cond;
  }
  emit_test(test);
  code_.move(result, chosen);
  if (uses_vector_register(type)) {
    const Label done = code_.label();
    code_.jump(done, test.cond);
    code_.move(result, otherwise);
    return code_.bind(done);
  }
  if (otherwise.is_imm()) {
    code_.move(reg(kScratch, result.size), otherwise);
    otherwise = reg(kScratch, result.size);
  }
  code_.move_if(!test.cond, result, otherwise);
}

}  // namespace tally::jit
