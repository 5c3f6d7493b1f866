// Scalar floats. Arithmetic may leave a NaN that is not canonical yet; see PendingNan in jit/regalloc/allocator.hpp.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

using vm::ValType;

constexpr PendingNan nan_shape(ValType type) { return type == ValType::f32 ? PendingNan::f32 : PendingNan::f64; }
constexpr Inst pick(ValType type, Inst single, Inst wide) { return type == ValType::f32 ? single : wide; }
constexpr u64 sign_of(ValType type) { return u64{1} << (8 * size_of(type) - 1); }

}  // namespace

#define BOTH_FLOATS(name) \
  case Op::f32_##name:    \
  case Op::f64_##name
#define TRUNCATIONS(from, sign)           \
  case Op::i32_trunc_##from##_##sign:     \
  case Op::i64_trunc_##from##_##sign:     \
  case Op::i32_trunc_sat_##from##_##sign: \
  case Op::i64_trunc_sat_##from##_##sign

void Compiler::floating(const Instr& instr) {
  const ValType type = instr.type;
  const Inst round = pick(type, Inst::vroundss, Inst::vroundsd);
  // clang-format off
  switch (instr.op) {
    BOTH_FLOATS(eq): return float_compare(Cond::equal, false);
    BOTH_FLOATS(ne): return float_compare(Cond::not_equal, false);
    BOTH_FLOATS(lt): return float_compare(Cond::above, true);
    BOTH_FLOATS(gt): return float_compare(Cond::above, false);
    BOTH_FLOATS(le): return float_compare(Cond::above_equal, true);
    BOTH_FLOATS(ge): return float_compare(Cond::above_equal, false);
    BOTH_FLOATS(abs): return float_sign(Inst::vandps, type, true);
    BOTH_FLOATS(neg): return float_sign(Inst::vxorps, type, false);
    BOTH_FLOATS(nearest): return float_unary(round, type, imm(rounding::kNearest));
    BOTH_FLOATS(floor): return float_unary(round, type, imm(rounding::kDown));
    BOTH_FLOATS(ceil): return float_unary(round, type, imm(rounding::kUp));
    BOTH_FLOATS(trunc): return float_unary(round, type, imm(rounding::kTowardsZero));
    BOTH_FLOATS(sqrt): return float_unary(pick(type, Inst::vsqrtss, Inst::vsqrtsd), type);
    BOTH_FLOATS(add): return float_binary(pick(type, Inst::vaddss, Inst::vaddsd), type);
    BOTH_FLOATS(sub): return float_binary(pick(type, Inst::vsubss, Inst::vsubsd), type);
    BOTH_FLOATS(mul): return float_binary(pick(type, Inst::vmulss, Inst::vmulsd), type);
    BOTH_FLOATS(div): return float_binary(pick(type, Inst::vdivss, Inst::vdivsd), type);
    BOTH_FLOATS(min): return float_extreme(type, true);
    BOTH_FLOATS(max): return float_extreme(type, false);
    BOTH_FLOATS(copysign): return copysign(type);
    BOTH_FLOATS(convert_i32_s): BOTH_FLOATS(convert_i64_s): return convert(type, true);
    BOTH_FLOATS(convert_i32_u): BOTH_FLOATS(convert_i64_u): return convert(type, false);
    TRUNCATIONS(f32, s): TRUNCATIONS(f64, s): return truncate(instr, true);
    TRUNCATIONS(f32, u): TRUNCATIONS(f64, u): return truncate(instr, false);
    case Op::f32_demote_f64: return float_unary(Inst::vcvtsd2ss, type);
    case Op::f64_promote_f32: return float_unary(Inst::vcvtss2sd, type);
    case Op::i32_reinterpret_f32: case Op::i64_reinterpret_f64:
    case Op::f32_reinterpret_i32: case Op::f64_reinterpret_i64: return reinterpret(type);
    default: throw std::logic_error("the JIT lacks a scalar instruction");
  }
  // clang-format on
}

void Compiler::float_binary(Inst inst, ValType type) {
  const Arg b = values_.pop(nan_shape(type));
  const Arg a = values_.pop_reg(nan_shape(type));
  code_.emit(inst, values_.result(type, a, b, nan_shape(type)), a, b);
}

void Compiler::float_unary(Inst inst, ValType type, const Arg& mode) {
  const Arg a = values_.pop_reg(nan_shape(values_.top().type));
  code_.emit(inst, values_.result(type, a, {}, nan_shape(type)), a, a, mode);
}

void Compiler::float_sign(Inst inst, ValType type, bool of_magnitude) {
  const Arg a = values_.pop_reg();
  code_.emit(inst, values_.result(type, a), a, code_.constant({sign_of(type) - (of_magnitude ? 1 : 0)}));
}

void Compiler::copysign(ValType type) {
  const Arg b = values_.pop_reg();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type, a, b);
  code_.emit(Inst::vandps, kWholeVectorScratch, b, code_.constant({sign_of(type)}));
  code_.emit(Inst::vandps, result, a, code_.constant({sign_of(type) - 1}));
  code_.emit(Inst::vorps, result, result, kWholeVectorScratch);
}

void Compiler::float_extreme(ValType type, bool is_min) {
  const Arg b = values_.pop_reg(nan_shape(type));
  const Arg a = values_.pop_reg(nan_shape(type));
  const Arg result = values_.result(type, a, b, nan_shape(type));
  const Label tie = code_.label();
  code_.emit(pick(type, Inst::vucomiss, Inst::vucomisd), a, b);
  code_.jump(tie, Cond::equal);
  code_.emit(is_min ? pick(type, Inst::vminss, Inst::vminsd) : pick(type, Inst::vmaxss, Inst::vmaxsd), result, a, b);
  const Label done = code_.here();

  // Either a NaN, which stays one under "or", or equal numbers, which may be zeros of both signs.
  const Assembler::Cold cold(code_);
  const Label combine = code_.label();
  code_.bind(tie);
  if (!is_min) {
    code_.jump(combine, Cond::parity);
    code_.emit(Inst::vandps, result, a, b);
    code_.jump(done);
  }
  code_.bind(combine);
  code_.emit(Inst::vorps, result, a, b);
  code_.jump(done);
}

void Compiler::float_compare(Cond cond, bool swapped) {
  const ValType type = values_.top().type;
  Arg b = values_.pop_reg(nan_shape(type));
  Arg a = values_.pop_reg(nan_shape(type));
  if (swapped) std::swap(a, b);
  if (cond != Cond::equal && cond != Cond::not_equal)
    return use_test({pick(type, Inst::vucomiss, Inst::vucomisd), a, b, cond});
  // The flags would need two branches to tell equal from unordered.
  const Arg equal = values_.temporary(ValType::i32);
  code_.emit(pick(type, Inst::vcmpss, Inst::vcmpsd), kWholeVectorScratch, a, b, imm(predicate::kEqual));
  code_.emit(Inst::vmovd, equal, kWholeVectorScratch);
  use_test({Inst::test, equal, equal, !cond});
}

/// Whatever is near the edge of the range, or past it, goes to the interpreters' meaning of the instruction.
void Compiler::truncate(const Instr& instr, bool is_signed) {
  const ValType from = values_.top().type;
  const Arg a = values_.pop_reg(nan_shape(from));
  const Arg result = values_.result(instr.type);
  const Label slow = code_.label();
  code_.emit(pick(from, Inst::vcvttss2si, Inst::vcvttsd2si), is_signed ? result : result.sized(8), a);
  if (is_signed) {
    // The processor gives the least integer for whatever does not fit, and only that overflows when 1 is taken off.
    code_.emit(Inst::cmp, result, imm(1));
    code_.jump(slow, Cond::overflow);
  } else {
    code_.move(reg(kScratch), result.sized(8));
    code_.emit(Inst::shr, reg(kScratch), imm(result.size == 4 ? 32 : 63));
    code_.jump(slow, Cond::not_equal);
  }
  const Label done = code_.here();

  const Assembler::Cold cold(code_);
  code_.bind(slow);
  code_.move(kWholeVectorScratch, a);
  code_.move(reg(kScratch, 4), imm(static_cast<u16>(instr.op)));
  exits_.call_service(Service::compute);
  code_.move(result, reg(kScratch, result.size));
  code_.jump(done);
}

void Compiler::convert(ValType type, bool is_signed) {
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(type);
  const Inst inst = pick(type, Inst::vcvtsi2ss, Inst::vcvtsi2sd);
  code_.emit(Inst::vxorps, result, result, result);
  if (is_signed || a.size == 4) return code_.emit(inst, result, result, is_signed ? a : a.sized(8));

  const Label large = code_.label();
  code_.emit(Inst::test, a, a);
  code_.jump(large, Cond::sign);
  code_.emit(inst, result, result, a);
  const Label done = code_.here();

  // Halves it, keeping the lowest bit for the rounding, and doubles the result.
  const Assembler::Cold cold(code_);
  const Label even = code_.label();
  code_.bind(large);
  code_.move(reg(kScratch), a);
  code_.emit(Inst::shr, reg(kScratch), imm(1));
  code_.jump(even, Cond::above_equal);
  code_.emit(Inst::or_, reg(kScratch), imm(1));
  code_.bind(even);
  code_.emit(inst, result, result, reg(kScratch));
  code_.emit(pick(type, Inst::vaddss, Inst::vaddsd), result, result, result);
  code_.jump(done);
}

void Compiler::reinterpret(ValType type) {
  const Arg a = values_.pop_reg();
  code_.emit(a.size == 4 ? Inst::vmovd : Inst::vmovq, values_.result(type), a);
}

}  // namespace tally::jit
