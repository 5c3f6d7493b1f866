// Vector arithmetic: a table of the instructions that x86 has, and sequences for the rest.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

using vm::Op;

enum class Form : u8 {
  none,
  unary,
  binary,
  swapped,
  /// Binary or swapped, and then inverted.
  inverted,
  swapped_inverted,
  /// The instruction is a minimum or maximum, and the result whether the first operand is that; or whether it is not.
  is_extreme,
  is_not_extreme,
  from_zero,
  high_half,
};

struct Row {
  Form form = Form::none;
  InstId id = kIdNone;
  /// The comparison for equality, where the form has one.
  InstId second = kIdNone;
  /// The shape of float that it takes raw, and of what it gives raw.
  PendingNan takes = PendingNan::no;
  PendingNan gives = PendingNan::no;
  i8 immediate = -1;
};

constexpr std::array<Row, 0x100> kRows = [] {
  std::array<Row, 0x100> rows{};
  using enum Form;
#define ROW(name, ...) rows[static_cast<u16>(Op::name) - vm::kVectorOps] = Row{__VA_ARGS__};
  // clang-format off
#define SIGNED(S, x) \
  ROW(S##_eq, binary, kIdVpcmpeq##x)   ROW(S##_ne, inverted, kIdVpcmpeq##x) \
  ROW(S##_gt_s, binary, kIdVpcmpgt##x) ROW(S##_le_s, inverted, kIdVpcmpgt##x) \
  ROW(S##_lt_s, swapped, kIdVpcmpgt##x) ROW(S##_ge_s, swapped_inverted, kIdVpcmpgt##x) \
  ROW(S##_add, binary, kIdVpadd##x)    ROW(S##_sub, binary, kIdVpsub##x) ROW(S##_neg, from_zero, kIdVpsub##x)
#define ORDERED(S, x) SIGNED(S, x) \
  ROW(S##_le_u, is_extreme, kIdVpminu##x, kIdVpcmpeq##x) ROW(S##_gt_u, is_not_extreme, kIdVpminu##x, kIdVpcmpeq##x) \
  ROW(S##_ge_u, is_extreme, kIdVpmaxu##x, kIdVpcmpeq##x) ROW(S##_lt_u, is_not_extreme, kIdVpmaxu##x, kIdVpcmpeq##x) \
  ROW(S##_min_s, binary, kIdVpmins##x) ROW(S##_min_u, binary, kIdVpminu##x) \
  ROW(S##_max_s, binary, kIdVpmaxs##x) ROW(S##_max_u, binary, kIdVpmaxu##x) ROW(S##_abs, unary, kIdVpabs##x)
#define SMALL(S, x) ORDERED(S, x) \
  ROW(S##_add_sat_s, binary, kIdVpadds##x) ROW(S##_add_sat_u, binary, kIdVpaddus##x) \
  ROW(S##_sub_sat_s, binary, kIdVpsubs##x) ROW(S##_sub_sat_u, binary, kIdVpsubus##x) \
  ROW(S##_avgr_u, binary, kIdVpavg##x)
#define EXTEND(S, from, x) \
  ROW(S##_extend_low_##from##_s, unary, kIdVpmovsx##x) ROW(S##_extend_high_##from##_s, high_half, kIdVpmovsx##x) \
  ROW(S##_extend_low_##from##_u, unary, kIdVpmovzx##x) ROW(S##_extend_high_##from##_u, high_half, kIdVpmovzx##x)
#define COMPUTES(S, name, form, id, immediate) ROW(S##_##name, form, id, kIdNone, PendingNan::S, PendingNan::S, immediate)
#define COMPARES(S, name, form, id, predicate) ROW(S##_##name, form, id, kIdNone, PendingNan::S, PendingNan::no, predicate)
#define FLOATS(S, x) \
  COMPUTES(S, add, binary, kIdVadd##x, -1)     COMPUTES(S, sub, binary, kIdVsub##x, -1) \
  COMPUTES(S, mul, binary, kIdVmul##x, -1)     COMPUTES(S, div, binary, kIdVdiv##x, -1) \
  COMPUTES(S, nearest, unary, kIdVround##x, 8) COMPUTES(S, floor, unary, kIdVround##x, 9) \
  COMPUTES(S, ceil, unary, kIdVround##x, 10)   COMPUTES(S, trunc, unary, kIdVround##x, 11) \
  COMPUTES(S, sqrt, unary, kIdVsqrt##x, -1) \
  COMPARES(S, eq, binary, kIdVcmp##x, 0) COMPARES(S, ne, binary, kIdVcmp##x, 4) \
  COMPARES(S, lt, binary, kIdVcmp##x, 1) COMPARES(S, gt, swapped, kIdVcmp##x, 1) \
  COMPARES(S, le, binary, kIdVcmp##x, 2) COMPARES(S, ge, swapped, kIdVcmp##x, 2) \
  ROW(S##_pmin, swapped, kIdVmin##x)     ROW(S##_pmax, swapped, kIdVmax##x)

  SMALL(i8x16, b) SMALL(i16x8, w) ORDERED(i32x4, d) SIGNED(i64x2, q)
  EXTEND(i16x8, i8x16, bw) EXTEND(i32x4, i16x8, wd) EXTEND(i64x2, i32x4, dq)
  FLOATS(f32x4, ps) FLOATS(f64x2, pd)
  ROW(v128_and, binary, kIdVpand) ROW(v128_or, binary, kIdVpor)
  ROW(v128_xor, binary, kIdVpxor) ROW(v128_andnot, swapped, kIdVpandn)
  ROW(i16x8_mul, binary, kIdVpmullw) ROW(i32x4_mul, binary, kIdVpmulld) ROW(i32x4_dot_i16x8_s, binary, kIdVpmaddwd)
  ROW(i8x16_narrow_i16x8_s, binary, kIdVpacksswb) ROW(i8x16_narrow_i16x8_u, binary, kIdVpackuswb)
  ROW(i16x8_narrow_i32x4_s, binary, kIdVpackssdw) ROW(i16x8_narrow_i32x4_u, binary, kIdVpackusdw)
  ROW(f32x4_convert_i32x4_s, unary, kIdVcvtdq2ps) ROW(f64x2_convert_low_i32x4_s, unary, kIdVcvtdq2pd)
  ROW(f32x4_demote_f64x2_zero, unary, kIdVcvtpd2ps, kIdNone, PendingNan::f64x2, PendingNan::f32x4)
  ROW(f64x2_promote_low_f32x4, unary, kIdVcvtps2pd, kIdNone, PendingNan::f32x4, PendingNan::f64x2)
  return rows;
  // clang-format on
}();

constexpr Arg kOther = reg(kVectorScratch, 16);
constexpr auto kV128 = vm::ValType::v128;

}  // namespace

Arg Compiler::splat_constant(u64 lane, u32 lane_bytes) {
  for (u32 bits = 8 * lane_bytes; bits < 64; bits *= 2) lane |= lane << bits;
  return code_.constant({lane, lane});
}

void Compiler::vector(const Instr& instr) {
  const Row& row = kRows[static_cast<u16>(instr.op) - vm::kVectorOps];
  if (row.form == Form::none) return vector_lanes(instr) ? void() : vector_sequence(instr);
  const bool is_binary = vm::info(instr.op).operand_count == 2;
  const bool is_swapped = row.form == Form::swapped || row.form == Form::swapped_inverted;
  Arg b = !is_binary ? Arg{} : is_swapped ? values_.pop_reg(row.takes) : values_.pop(row.takes);
  Arg a = values_.pop_reg(row.takes);
  const Arg result = values_.result(kV128, a, b, row.gives);
  const Arg immediate = row.immediate < 0 ? Arg{} : imm(row.immediate);
  if (is_swapped) std::swap(a, b);
  switch (row.form) {
    case Form::unary: return code_.emit(row.id, result, a, immediate);
    case Form::from_zero: code_.emit(kIdVpxor, kOther, kOther, kOther); return code_.emit(row.id, result, kOther, a);
    case Form::high_half: code_.emit(kIdVpunpckhqdq, result, a, a); return code_.emit(row.id, result, result);
    case Form::is_extreme:
    case Form::is_not_extreme:
      code_.emit(row.id, kOther, a, b);
      code_.emit(row.second, result, a, kOther);
      break;
    default: code_.emit(row.id, result, a, b, immediate);
  }
  if (row.form == Form::inverted || row.form == Form::swapped_inverted || row.form == Form::is_not_extreme) {
    code_.emit(kIdVpxor, result, result, splat_constant(0xff, 1));
  }
}

#define EXTMUL(to, from)                \
  case Op::to##_extmul_low_##from##_s:  \
  case Op::to##_extmul_high_##from##_s: \
  case Op::to##_extmul_low_##from##_u:  \
  case Op::to##_extmul_high_##from##_u

/// The result has a register of its own, so the operands last to the end.
void Compiler::vector_sequence(const Instr& instr) {
  if (vm::info(instr.op).text[0] == 'f' || instr.op >= Op::i32x4_trunc_sat_f32x4_s) return vector_floats(instr);
  const u32 count = vm::info(instr.op).operand_count;
  const Arg c = count > 2 ? values_.pop_reg() : Arg{};
  const Arg b = count > 1 ? values_.pop_reg() : Arg{};
  const Arg a = values_.pop_reg();
  const Arg d = values_.result(kV128);
  const Arg& t = kOther;
  const auto extend_and_multiply = [&](Op first, InstId with_sign, InstId with_zeros, InstId multiply) {
    const u32 variant = static_cast<u16>(instr.op) - static_cast<u16>(first);
    for (const auto& [to, from] : {std::pair(d, a), std::pair(t, b)}) {
      if (variant % 2 != 0) code_.emit(kIdVpunpckhqdq, to, from, from);
      code_.emit(variant < 2 ? with_sign : with_zeros, to, variant % 2 != 0 ? to : from);
    }
    code_.emit(multiply, d, d, t);
  };
  switch (instr.op) {
    case Op::v128_not: return code_.emit(kIdVpxor, d, a, splat_constant(0xff, 1));
    case Op::v128_bitselect:
      code_.emit(kIdVpand, t, a, c);
      code_.emit(kIdVpandn, d, c, b);
      return code_.emit(kIdVpor, d, d, t);
    case Op::i8x16_swizzle:
      code_.emit(kIdVpaddusb, t, b, splat_constant(0x70, 1));
      return code_.emit(kIdVpshufb, d, a, t);
    case Op::i8x16_popcnt: {
      const Arg counts = values_.in_reg(code_.constant({0x0302'0201'0201'0100, 0x0403'0302'0302'0201}), kV128);
      code_.emit(kIdVpsrlw, t, a, imm(4));
      code_.emit(kIdVpand, t, t, splat_constant(0x0f, 1));
      code_.emit(kIdVpand, d, a, splat_constant(0x0f, 1));
      code_.emit(kIdVpshufb, t, counts, t);
      code_.emit(kIdVpshufb, d, counts, d);
      return code_.emit(kIdVpaddb, d, d, t);
    }
    case Op::i16x8_extadd_pairwise_i8x16_s:
      code_.move(t, splat_constant(1, 1));
      return code_.emit(kIdVpmaddubsw, d, t, a);
    case Op::i16x8_extadd_pairwise_i8x16_u: return code_.emit(kIdVpmaddubsw, d, a, splat_constant(1, 1));
    case Op::i32x4_extadd_pairwise_i16x8_s: return code_.emit(kIdVpmaddwd, d, a, splat_constant(1, 2));
    case Op::i32x4_extadd_pairwise_i16x8_u:
      code_.emit(kIdVpsrld, t, a, imm(16));
      code_.emit(kIdVpand, d, a, splat_constant(0xffff, 4));
      return code_.emit(kIdVpaddd, d, d, t);
    case Op::i16x8_q15mulr_sat_s:
      code_.emit(kIdVpmulhrsw, d, a, b);
      code_.emit(kIdVpcmpeqw, t, d, splat_constant(0x8000, 2));
      return code_.emit(kIdVpxor, d, d, t);
    case Op::i64x2_abs:
      code_.emit(kIdVpxor, t, t, t);
      code_.emit(kIdVpsubq, t, t, a);
      return code_.emit(kIdVblendvpd, d, a, t, a);
    case Op::i64x2_mul:
      code_.emit(kIdVpsrlq, t, a, imm(32));
      code_.emit(kIdVpmuludq, t, t, b);
      code_.emit(kIdVpsrlq, d, b, imm(32));
      code_.emit(kIdVpmuludq, d, d, a);
      code_.emit(kIdVpaddq, d, d, t);
      code_.emit(kIdVpsllq, d, d, imm(32));
      code_.emit(kIdVpmuludq, t, a, b);
      return code_.emit(kIdVpaddq, d, d, t);
      // clang-format off
    EXTMUL(i16x8, i8x16):
      return extend_and_multiply(Op::i16x8_extmul_low_i8x16_s, kIdVpmovsxbw, kIdVpmovzxbw, kIdVpmullw);
    EXTMUL(i32x4, i16x8):
      return extend_and_multiply(Op::i32x4_extmul_low_i16x8_s, kIdVpmovsxwd, kIdVpmovzxwd, kIdVpmulld);
    EXTMUL(i64x2, i32x4):
      return extend_and_multiply(Op::i64x2_extmul_low_i32x4_s, kIdVpmovzxdq, kIdVpmovzxdq,
                                 instr.op < Op::i64x2_extmul_low_i32x4_u ? kIdVpmuldq : kIdVpmuludq);
    default: throw std::logic_error("the JIT lacks a vector instruction");
      // clang-format on
  }
}

void Compiler::vector_floats(const Instr& instr) {
  const bool is_binary = vm::info(instr.op).operand_count == 2;
  const bool is_double = vm::info(instr.op).text[1] == '6';
  const PendingNan raw = !is_binary ? PendingNan::no : is_double ? PendingNan::f64x2 : PendingNan::f32x4;
  const Arg b = is_binary ? values_.pop_reg(raw) : Arg{};
  const Arg a = values_.pop_reg(raw);
  const Arg d = values_.result(kV128, {}, {}, raw);
  const Arg& t = kOther;
  const u32 lane_bytes = is_double ? 8 : 4;
  const u64 sign = u64{1} << (8 * lane_bytes - 1);
  const auto doubles = [&](double value) { return splat_constant(std::bit_cast<u64>(value), 8); };
  const Arg equal = imm(0);
  switch (instr.op) {
    case Op::f32x4_abs:
    case Op::f64x2_abs: return code_.emit(kIdVandps, d, a, splat_constant(sign - 1, lane_bytes));
    case Op::f32x4_neg:
    case Op::f64x2_neg: return code_.emit(kIdVxorps, d, a, splat_constant(sign, lane_bytes));
    // x86 gives the second operand for a NaN or two zeros, so both orders are combined.
    case Op::f32x4_min:
    case Op::f64x2_min:
      code_.emit(is_double ? kIdVminpd : kIdVminps, t, a, b);
      code_.emit(is_double ? kIdVminpd : kIdVminps, d, b, a);
      return code_.emit(kIdVorps, d, d, t);
    case Op::f32x4_max:
    case Op::f64x2_max:
      code_.emit(is_double ? kIdVmaxpd : kIdVmaxps, t, a, b);
      code_.emit(is_double ? kIdVmaxpd : kIdVmaxps, d, b, a);
      code_.emit(kIdVandps, d, d, t);
      code_.emit(is_double ? kIdVcmppd : kIdVcmpps, t, a, b, imm(3));
      return code_.emit(kIdVorps, d, d, t);
    case Op::f32x4_convert_i32x4_u:
      // Both halves convert exactly, so only their sum rounds.
      code_.emit(kIdVpand, t, a, splat_constant(0xffff, 4));
      code_.emit(kIdVpsrld, d, a, imm(16));
      code_.emit(kIdVcvtdq2ps, t, t);
      code_.emit(kIdVcvtdq2ps, d, d);
      code_.emit(kIdVmulps, d, d, splat_constant(std::bit_cast<u32>(0x1p16F), 4));
      return code_.emit(kIdVaddps, d, d, t);
    case Op::f64x2_convert_low_i32x4_u:
      code_.emit(kIdVpmovzxdq, d, a);
      code_.emit(kIdVpor, d, d, doubles(0x1p52));
      return code_.emit(kIdVsubpd, d, d, doubles(0x1p52));
    case Op::i32x4_trunc_sat_f32x4_s:
      code_.emit(kIdVcmpps, t, a, a, equal);
      code_.emit(kIdVandps, d, a, t);
      code_.emit(kIdVcmpps, t, d, splat_constant(std::bit_cast<u32>(0x1p31F), 4), imm(5));
      code_.emit(kIdVcvttps2dq, d, d);
      return code_.emit(kIdVpxor, d, d, t);
    case Op::i32x4_trunc_sat_f32x4_u: {
      // From 2^31 on, the conversion gives 2^31, and what lies beyond is converted apart.
      const Arg beyond = values_.temporary(kV128);
      const Arg half = splat_constant(std::bit_cast<u32>(0x1p31F), 4);
      code_.emit(kIdVmaxps, d, a, splat_constant(0, 4));
      code_.emit(kIdVsubps, beyond, d, half);
      code_.emit(kIdVmaxps, beyond, beyond, splat_constant(0, 4));
      code_.emit(kIdVcmpps, t, beyond, half, imm(5));
      code_.emit(kIdVcvttps2dq, beyond, beyond);
      code_.emit(kIdVcvttps2dq, d, d);
      code_.emit(kIdVpaddd, d, d, beyond);
      return code_.emit(kIdVpor, d, d, t);
    }
    case Op::i32x4_trunc_sat_f64x2_s_zero:
      code_.emit(kIdVcmppd, t, a, a, equal);
      code_.emit(kIdVandps, d, a, t);
      code_.emit(kIdVminpd, d, d, doubles(0x1p31 - 1));
      return code_.emit(kIdVcvttpd2dq, d, d);
    case Op::i32x4_trunc_sat_f64x2_u_zero:
      code_.emit(kIdVxorps, t, t, t);
      code_.emit(kIdVmaxpd, d, a, t);
      code_.emit(kIdVminpd, d, d, doubles(0x1p32 - 1));
      code_.emit(kIdVroundpd, d, d, imm(11));
      code_.emit(kIdVaddpd, d, d, doubles(0x1p52));
      return code_.emit(kIdVshufps, d, d, t, imm(0x88));
    default: throw std::logic_error("the JIT lacks a vector instruction");
  }
}

}  // namespace tally::jit
