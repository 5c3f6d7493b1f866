// Vector arithmetic: a table of the instructions that x86 has, and sequences for the rest.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

using vm::Op;

/// How a Row's one x86 instruction gives the WebAssembly instruction's result.
enum class Form : u8 {
  none,
  unary,
  binary,
  swapped,
  /// Binary or swapped, and then inverted.
  inverted,
  swapped_inverted,
  /// x86 has no unsigned comparison, but `a <= b` is `a == min(a, b)`. The second of these inverts that.
  is_extreme,
  is_not_extreme,
  /// Subtracts its operand from zero.
  from_zero,
  /// Unary, on the operand's upper eight bytes.
  high_half,
};

constexpr i8 kNoImmediate = -1;

struct Row {
  Form form = Form::none;
  Inst inst = Inst::none;
  /// The comparison for equality, where the form has one.
  Inst second = Inst::none;
  /// The shape of float that it takes with a pending NaN, and of what it gives with one.
  PendingNan takes = PendingNan::no;
  PendingNan gives = PendingNan::no;
  i8 immediate = kNoImmediate;
};

constexpr std::array<Row, 0x100> kRows = [] {
  std::array<Row, 0x100> rows{};
  using enum Form;
#define ROW(name, ...) rows[static_cast<u16>(Op::name) - vm::kVectorOps] = Row{__VA_ARGS__};
  // clang-format off
#define SIGNED(S, x) \
  ROW(S##_eq, binary, Inst::vpcmpeq##x)   ROW(S##_ne, inverted, Inst::vpcmpeq##x) \
  ROW(S##_gt_s, binary, Inst::vpcmpgt##x) ROW(S##_le_s, inverted, Inst::vpcmpgt##x) \
  ROW(S##_lt_s, swapped, Inst::vpcmpgt##x) ROW(S##_ge_s, swapped_inverted, Inst::vpcmpgt##x) \
  ROW(S##_add, binary, Inst::vpadd##x)    ROW(S##_sub, binary, Inst::vpsub##x) ROW(S##_neg, from_zero, Inst::vpsub##x)
#define ORDERED(S, x) SIGNED(S, x) \
  ROW(S##_le_u, is_extreme, Inst::vpminu##x, Inst::vpcmpeq##x) ROW(S##_gt_u, is_not_extreme, Inst::vpminu##x, Inst::vpcmpeq##x) \
  ROW(S##_ge_u, is_extreme, Inst::vpmaxu##x, Inst::vpcmpeq##x) ROW(S##_lt_u, is_not_extreme, Inst::vpmaxu##x, Inst::vpcmpeq##x) \
  ROW(S##_min_s, binary, Inst::vpmins##x) ROW(S##_min_u, binary, Inst::vpminu##x) \
  ROW(S##_max_s, binary, Inst::vpmaxs##x) ROW(S##_max_u, binary, Inst::vpmaxu##x) ROW(S##_abs, unary, Inst::vpabs##x)
#define SMALL(S, x) ORDERED(S, x) \
  ROW(S##_add_sat_s, binary, Inst::vpadds##x) ROW(S##_add_sat_u, binary, Inst::vpaddus##x) \
  ROW(S##_sub_sat_s, binary, Inst::vpsubs##x) ROW(S##_sub_sat_u, binary, Inst::vpsubus##x) \
  ROW(S##_avgr_u, binary, Inst::vpavg##x)
#define EXTEND(S, from, x) \
  ROW(S##_extend_low_##from##_s, unary, Inst::vpmovsx##x) ROW(S##_extend_high_##from##_s, high_half, Inst::vpmovsx##x) \
  ROW(S##_extend_low_##from##_u, unary, Inst::vpmovzx##x) ROW(S##_extend_high_##from##_u, high_half, Inst::vpmovzx##x)
#define COMPUTES(S, name, form, inst, immediate) ROW(S##_##name, form, inst, Inst::none, PendingNan::S, PendingNan::S, immediate)
#define COMPARES(S, name, form, inst, predicate) ROW(S##_##name, form, inst, Inst::none, PendingNan::S, PendingNan::no, predicate)
#define FLOATS(S, x) \
  COMPUTES(S, add, binary, Inst::vadd##x, kNoImmediate) COMPUTES(S, sub, binary, Inst::vsub##x, kNoImmediate) \
  COMPUTES(S, mul, binary, Inst::vmul##x, kNoImmediate) COMPUTES(S, div, binary, Inst::vdiv##x, kNoImmediate) \
  COMPUTES(S, sqrt, unary, Inst::vsqrt##x, kNoImmediate) \
  COMPUTES(S, nearest, unary, Inst::vround##x, rounding::kNearest) \
  COMPUTES(S, floor, unary, Inst::vround##x, rounding::kDown) \
  COMPUTES(S, ceil, unary, Inst::vround##x, rounding::kUp) \
  COMPUTES(S, trunc, unary, Inst::vround##x, rounding::kTowardsZero) \
  COMPARES(S, eq, binary, Inst::vcmp##x, predicate::kEqual) \
  COMPARES(S, ne, binary, Inst::vcmp##x, predicate::kNotEqual) \
  COMPARES(S, lt, binary, Inst::vcmp##x, predicate::kLess) \
  COMPARES(S, gt, swapped, Inst::vcmp##x, predicate::kLess) \
  COMPARES(S, le, binary, Inst::vcmp##x, predicate::kLessOrEqual) \
  COMPARES(S, ge, swapped, Inst::vcmp##x, predicate::kLessOrEqual) \
  ROW(S##_pmin, swapped, Inst::vmin##x)     ROW(S##_pmax, swapped, Inst::vmax##x)

  SMALL(i8x16, b) SMALL(i16x8, w) ORDERED(i32x4, d) SIGNED(i64x2, q)
  EXTEND(i16x8, i8x16, bw) EXTEND(i32x4, i16x8, wd) EXTEND(i64x2, i32x4, dq)
  FLOATS(f32x4, ps) FLOATS(f64x2, pd)
  ROW(v128_and, binary, Inst::vpand) ROW(v128_or, binary, Inst::vpor)
  ROW(v128_xor, binary, Inst::vpxor) ROW(v128_andnot, swapped, Inst::vpandn)
  ROW(i16x8_mul, binary, Inst::vpmullw) ROW(i32x4_mul, binary, Inst::vpmulld) ROW(i32x4_dot_i16x8_s, binary, Inst::vpmaddwd)
  ROW(i8x16_narrow_i16x8_s, binary, Inst::vpacksswb) ROW(i8x16_narrow_i16x8_u, binary, Inst::vpackuswb)
  ROW(i16x8_narrow_i32x4_s, binary, Inst::vpackssdw) ROW(i16x8_narrow_i32x4_u, binary, Inst::vpackusdw)
  ROW(f32x4_convert_i32x4_s, unary, Inst::vcvtdq2ps) ROW(f64x2_convert_low_i32x4_s, unary, Inst::vcvtdq2pd)
  ROW(f32x4_demote_f64x2_zero, unary, Inst::vcvtpd2ps, Inst::none, PendingNan::f64x2, PendingNan::f32x4)
  ROW(f64x2_promote_low_f32x4, unary, Inst::vcvtps2pd, Inst::none, PendingNan::f32x4, PendingNan::f64x2)
  return rows;
  // clang-format on
}();

}  // namespace

Arg Compiler::splat_constant(u64 lane, u32 lane_bytes) {
  for (u32 bits = 8 * lane_bytes; bits < 64; bits *= 2) lane |= lane << bits;
  return code_.constant({lane, lane});
}

void Compiler::vector(const Instr& instr) {
  const Row& row = kRows[static_cast<u16>(instr.op) - vm::kVectorOps];
  if (row.form == Form::none) {
    if (!vector_lanes(instr)) vector_sequence(instr);
    return;
  }
  const bool is_binary = vm::info(instr.op).operand_count == 2;
  const bool is_swapped = row.form == Form::swapped || row.form == Form::swapped_inverted;
  Arg b;
  if (is_binary) b = is_swapped ? values_.pop_reg(row.takes) : values_.pop(row.takes);
  Arg a = values_.pop_reg(row.takes);
  const Arg result = values_.result(kV128, a, b, row.gives);
  const Arg immediate = row.immediate == kNoImmediate ? Arg{} : imm(row.immediate);
  if (is_swapped) std::swap(a, b);
  switch (row.form) {
    case Form::unary: return code_.emit(row.inst, result, a, immediate);
    case Form::from_zero:
      code_.emit(Inst::vpxor, kWholeVectorScratch, kWholeVectorScratch, kWholeVectorScratch);
      return code_.emit(row.inst, result, kWholeVectorScratch, a);
    case Form::high_half: code_.emit(Inst::vpunpckhqdq, result, a, a); return code_.emit(row.inst, result, result);
    case Form::is_extreme:
    case Form::is_not_extreme:
      code_.emit(row.inst, kWholeVectorScratch, a, b);
      code_.emit(row.second, result, a, kWholeVectorScratch);
      break;
    default: code_.emit(row.inst, result, a, b, immediate);
  }
  if (row.form == Form::inverted || row.form == Form::swapped_inverted || row.form == Form::is_not_extreme) {
    code_.emit(Inst::vpxor, result, result, splat_constant(0xff, 1));
  }
}

#define EXTMUL(to, from)                \
  case Op::to##_extmul_low_##from##_s:  \
  case Op::to##_extmul_high_##from##_s: \
  case Op::to##_extmul_low_##from##_u:  \
  case Op::to##_extmul_high_##from##_u

/// The instructions that take several of x86's. The result `d` shares no register with the operands `a`, `b` and `c`,
/// so those can be read to the end. `t` is the scratch register.
void Compiler::vector_sequence(const Instr& instr) {
  // clang-format off
  switch (instr.op) {
    case Op::f32x4_abs: case Op::f32x4_neg: case Op::f32x4_min: case Op::f32x4_max: case Op::f32x4_convert_i32x4_u:
    case Op::i32x4_trunc_sat_f32x4_s: case Op::i32x4_trunc_sat_f32x4_u: return vector_floats(instr, 4);
    case Op::f64x2_abs: case Op::f64x2_neg: case Op::f64x2_min: case Op::f64x2_max: case Op::f64x2_convert_low_i32x4_u:
    case Op::i32x4_trunc_sat_f64x2_s_zero: case Op::i32x4_trunc_sat_f64x2_u_zero: return vector_floats(instr, 8);
    default: break;
  }
  // clang-format on
  const u32 count = vm::info(instr.op).operand_count;
  const Arg c = count > 2 ? values_.pop_reg() : Arg{};
  const Arg b = count > 1 ? values_.pop_reg() : Arg{};
  const Arg a = values_.pop_reg();
  const Arg d = values_.result(kV128);
  const Arg& t = kWholeVectorScratch;
  const auto extend_and_multiply = [&](Op first, Inst with_sign, Inst with_zeros, Inst multiply) {
    // The four opcodes from `first` on are low signed, high signed, low unsigned and high unsigned.
    const u32 variant = static_cast<u16>(instr.op) - static_cast<u16>(first);
    for (const auto& [to, from] : {std::pair(d, a), std::pair(t, b)}) {
      if (variant % 2 != 0) code_.emit(Inst::vpunpckhqdq, to, from, from);
      code_.emit(variant < 2 ? with_sign : with_zeros, to, variant % 2 != 0 ? to : from);
    }
    code_.emit(multiply, d, d, t);
  };
  switch (instr.op) {
    case Op::v128_not: return code_.emit(Inst::vpxor, d, a, splat_constant(0xff, 1));
    case Op::v128_bitselect:
      code_.emit(Inst::vpand, t, a, c);
      code_.emit(Inst::vpandn, d, c, b);
      return code_.emit(Inst::vpor, d, d, t);
    case Op::i8x16_swizzle:
      // The sum has its top bit set, which selects zero, just for an index of 16 or more.
      code_.emit(Inst::vpaddusb, t, b, splat_constant(0x70, 1));
      return code_.emit(Inst::vpshufb, d, a, t);
    case Op::i8x16_popcnt: {
      // Looks up each half of each byte in a table of the counts for 0 to 15.
      const Arg counts = values_.in_reg(code_.constant({0x0302'0201'0201'0100, 0x0403'0302'0302'0201}), kV128);
      code_.emit(Inst::vpsrlw, t, a, imm(4));
      code_.emit(Inst::vpand, t, t, splat_constant(0x0f, 1));
      code_.emit(Inst::vpand, d, a, splat_constant(0x0f, 1));
      code_.emit(Inst::vpshufb, t, counts, t);
      code_.emit(Inst::vpshufb, d, counts, d);
      return code_.emit(Inst::vpaddb, d, d, t);
    }
    case Op::i16x8_extadd_pairwise_i8x16_s:
      code_.move(t, splat_constant(1, 1));
      return code_.emit(Inst::vpmaddubsw, d, t, a);
    case Op::i16x8_extadd_pairwise_i8x16_u: return code_.emit(Inst::vpmaddubsw, d, a, splat_constant(1, 1));
    case Op::i32x4_extadd_pairwise_i16x8_s: return code_.emit(Inst::vpmaddwd, d, a, splat_constant(1, 2));
    case Op::i32x4_extadd_pairwise_i16x8_u:
      code_.emit(Inst::vpsrld, t, a, imm(16));
      code_.emit(Inst::vpand, d, a, splat_constant(0xffff, 4));
      return code_.emit(Inst::vpaddd, d, d, t);
    case Op::i16x8_q15mulr_sat_s:
      // x86 gives -1 for -1 times -1, and only then. Inverting those lanes saturates them.
      code_.emit(Inst::vpmulhrsw, d, a, b);
      code_.emit(Inst::vpcmpeqw, t, d, splat_constant(0x8000, 2));
      return code_.emit(Inst::vpxor, d, d, t);
    case Op::i64x2_abs:
      code_.emit(Inst::vpxor, t, t, t);
      code_.emit(Inst::vpsubq, t, t, a);
      return code_.emit(Inst::vblendvpd, d, a, t, a);
    case Op::i64x2_mul:
      // From halves of 32 bits: low * low, plus (high * low + low * high) << 32.
      code_.emit(Inst::vpsrlq, t, a, imm(32));
      code_.emit(Inst::vpmuludq, t, t, b);
      code_.emit(Inst::vpsrlq, d, b, imm(32));
      code_.emit(Inst::vpmuludq, d, d, a);
      code_.emit(Inst::vpaddq, d, d, t);
      code_.emit(Inst::vpsllq, d, d, imm(32));
      code_.emit(Inst::vpmuludq, t, a, b);
      return code_.emit(Inst::vpaddq, d, d, t);
      // clang-format off
    EXTMUL(i16x8, i8x16):
      return extend_and_multiply(Op::i16x8_extmul_low_i8x16_s, Inst::vpmovsxbw, Inst::vpmovzxbw, Inst::vpmullw);
    EXTMUL(i32x4, i16x8):
      return extend_and_multiply(Op::i32x4_extmul_low_i16x8_s, Inst::vpmovsxwd, Inst::vpmovzxwd, Inst::vpmulld);
    EXTMUL(i64x2, i32x4):
      return extend_and_multiply(Op::i64x2_extmul_low_i32x4_s, Inst::vpmovzxdq, Inst::vpmovzxdq,
                                 instr.op < Op::i64x2_extmul_low_i32x4_u ? Inst::vpmuldq : Inst::vpmuludq);
    default: throw std::logic_error("the JIT lacks a vector instruction");
      // clang-format on
  }
}

void Compiler::vector_floats(const Instr& instr, u32 lane_bytes) {
  const bool is_binary = vm::info(instr.op).operand_count == 2;
  const bool is_double = lane_bytes == 8;
  const PendingNan shape = !is_binary ? PendingNan::no : is_double ? PendingNan::f64x2 : PendingNan::f32x4;
  const Arg b = is_binary ? values_.pop_reg(shape) : Arg{};
  const Arg a = values_.pop_reg(shape);
  const Arg d = values_.result(kV128, {}, {}, shape);
  const Arg& t = kWholeVectorScratch;
  const u64 sign = u64{1} << (8 * lane_bytes - 1);
  const auto doubles = [&](double value) { return splat_constant(std::bit_cast<u64>(value), 8); };
  const Arg equal = imm(predicate::kEqual);
  switch (instr.op) {
    case Op::f32x4_abs:
    case Op::f64x2_abs: return code_.emit(Inst::vandps, d, a, splat_constant(sign - 1, lane_bytes));
    case Op::f32x4_neg:
    case Op::f64x2_neg: return code_.emit(Inst::vxorps, d, a, splat_constant(sign, lane_bytes));
    // x86 gives the second operand for a NaN or two zeros, so both orders are combined.
    case Op::f32x4_min:
    case Op::f64x2_min:
      code_.emit(is_double ? Inst::vminpd : Inst::vminps, t, a, b);
      code_.emit(is_double ? Inst::vminpd : Inst::vminps, d, b, a);
      return code_.emit(Inst::vorps, d, d, t);
    case Op::f32x4_max:
    case Op::f64x2_max:
      code_.emit(is_double ? Inst::vmaxpd : Inst::vmaxps, t, a, b);
      code_.emit(is_double ? Inst::vmaxpd : Inst::vmaxps, d, b, a);
      code_.emit(Inst::vandps, d, d, t);
      code_.emit(is_double ? Inst::vcmppd : Inst::vcmpps, t, a, b, imm(predicate::kUnordered));
      return code_.emit(Inst::vorps, d, d, t);
    case Op::f32x4_convert_i32x4_u:
      // Both halves convert exactly, so only their sum rounds.
      code_.emit(Inst::vpand, t, a, splat_constant(0xffff, 4));
      code_.emit(Inst::vpsrld, d, a, imm(16));
      code_.emit(Inst::vcvtdq2ps, t, t);
      code_.emit(Inst::vcvtdq2ps, d, d);
      code_.emit(Inst::vmulps, d, d, splat_constant(std::bit_cast<u32>(0x1p16F), 4));
      return code_.emit(Inst::vaddps, d, d, t);
    case Op::f64x2_convert_low_i32x4_u:
      // An integer in the low bits of 2^52 makes the double that is their sum.
      code_.emit(Inst::vpmovzxdq, d, a);
      code_.emit(Inst::vpor, d, d, doubles(0x1p52));
      return code_.emit(Inst::vsubpd, d, d, doubles(0x1p52));
    case Op::i32x4_trunc_sat_f32x4_s:
      code_.emit(Inst::vcmpps, t, a, a, equal);
      code_.emit(Inst::vandps, d, a, t);
      code_.emit(Inst::vcmpps, t, d, splat_constant(std::bit_cast<u32>(0x1p31F), 4), imm(predicate::kNotLess));
      code_.emit(Inst::vcvttps2dq, d, d);
      return code_.emit(Inst::vpxor, d, d, t);
    case Op::i32x4_trunc_sat_f32x4_u: {
      // From 2^31 on, the conversion gives 2^31, and what lies beyond is converted apart.
      const Arg beyond = values_.temporary(kV128);
      const Arg half = splat_constant(std::bit_cast<u32>(0x1p31F), 4);
      code_.emit(Inst::vmaxps, d, a, splat_constant(0, 4));
      code_.emit(Inst::vsubps, beyond, d, half);
      code_.emit(Inst::vmaxps, beyond, beyond, splat_constant(0, 4));
      code_.emit(Inst::vcmpps, t, beyond, half, imm(predicate::kNotLess));
      code_.emit(Inst::vcvttps2dq, beyond, beyond);
      code_.emit(Inst::vcvttps2dq, d, d);
      code_.emit(Inst::vpaddd, d, d, beyond);
      return code_.emit(Inst::vpor, d, d, t);
    }
    case Op::i32x4_trunc_sat_f64x2_s_zero:
      code_.emit(Inst::vcmppd, t, a, a, equal);
      code_.emit(Inst::vandps, d, a, t);
      code_.emit(Inst::vminpd, d, d, doubles(0x1p31 - 1));
      return code_.emit(Inst::vcvttpd2dq, d, d);
    case Op::i32x4_trunc_sat_f64x2_u_zero:
      code_.emit(Inst::vxorps, t, t, t);
      code_.emit(Inst::vmaxpd, d, a, t);
      code_.emit(Inst::vminpd, d, d, doubles(0x1p32 - 1));
      code_.emit(Inst::vroundpd, d, d, imm(rounding::kTowardsZero));
      code_.emit(Inst::vaddpd, d, d, doubles(0x1p52));
      // The sums have the integers in their low halves. This gathers those two, and then two zeros.
      return code_.emit(Inst::vshufps, d, d, t, imm(0b10'00'10'00));
    default: throw std::logic_error("the JIT lacks a vector instruction");
  }
}

}  // namespace tally::jit
