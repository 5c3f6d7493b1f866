// The vector instructions that take or give a scalar, and shuffles.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

#define ON_LANES(shape)   \
  case Op::shape##_splat: \
  case Op::shape##_replace_lane:
#define ON_INTEGER_LANES(shape) \
  case Op::shape##_shl:         \
  case Op::shape##_shr_s:       \
  case Op::shape##_shr_u:       \
  case Op::shape##_all_true:    \
  case Op::shape##_bitmask:

/// The logarithm of a lane's bytes, for the instructions of this file: 0 for lanes of a byte, up to 3 for eight.
u32 lane_order(vm::Op op) {
  using vm::Op;
  // clang-format off
  switch (op) {
    ON_LANES(i8x16) ON_INTEGER_LANES(i8x16) case Op::i8x16_extract_lane_s: case Op::i8x16_extract_lane_u: return 0;
    ON_LANES(i16x8) ON_INTEGER_LANES(i16x8) case Op::i16x8_extract_lane_s: case Op::i16x8_extract_lane_u: return 1;
    ON_LANES(i32x4) ON_INTEGER_LANES(i32x4) case Op::i32x4_extract_lane:
    ON_LANES(f32x4) case Op::f32x4_extract_lane: return 2;
    default: return 3;
  }
  // clang-format on
}

}  // namespace

#define INTEGERS(name)   \
  case Op::i8x16_##name: \
  case Op::i16x8_##name: \
  case Op::i32x4_##name: \
  case Op::i64x2_##name

bool Compiler::vector_lanes(const Instr& instr) {
  const u32 order = lane_order(instr.op);
  const Arg lane = imm(instr.lane);
  // clang-format off
  switch (instr.op) {
    case Op::i8x16_shuffle: shuffle(body_->vectors[instr.index]); break;
    INTEGERS(shl): vector_shift(order, Shift::left); break;
    INTEGERS(shr_s): vector_shift(order, Shift::right_signed); break;
    INTEGERS(shr_u): vector_shift(order, Shift::right_unsigned); break;
    INTEGERS(splat): case Op::f32x4_splat: case Op::f64x2_splat: {
      Arg a = values_.pop_reg();
      const Arg result = values_.result(kV128, a);
      if (!is_vector(a.reg)) {
        code_.emit(order == 3 ? Inst::vmovq : Inst::vmovd, result, a);
        a = result;
      }
      code_.emit(std::array{Inst::vpbroadcastb, Inst::vpbroadcastw, Inst::vpbroadcastd, Inst::vpbroadcastq}[order], result, a);
      break;
    }
    case Op::i8x16_extract_lane_s: case Op::i8x16_extract_lane_u: case Op::i16x8_extract_lane_s:
    case Op::i16x8_extract_lane_u: case Op::i32x4_extract_lane: case Op::i64x2_extract_lane: {
      const Arg a = values_.pop_reg();
      const Arg result = values_.result(instr.type);
      code_.emit(std::array{Inst::vpextrb, Inst::vpextrw, Inst::vpextrd, Inst::vpextrq}[order], result, a, lane);
      if (instr.op == Op::i8x16_extract_lane_s || instr.op == Op::i16x8_extract_lane_s) {
        code_.emit(Inst::movsx, result, result.sized(1 << order));
      }
      break;
    }
    case Op::f32x4_extract_lane: case Op::f64x2_extract_lane: {
      const Arg a = values_.pop_reg();
      code_.emit(order == 2 ? Inst::vpermilps : Inst::vpermilpd, values_.result(instr.type, a), a, lane);
      break;
    }
    INTEGERS(replace_lane): case Op::f32x4_replace_lane: case Op::f64x2_replace_lane: {
      const Arg b = values_.pop_reg();
      const Arg a = values_.pop_reg();
      const Arg result = values_.result(kV128, a, b);
      if (!is_vector(b.reg)) {
        code_.emit(std::array{Inst::vpinsrb, Inst::vpinsrw, Inst::vpinsrd, Inst::vpinsrq}[order], result, a, b, lane);
      } else if (order == 2) {
        code_.emit(Inst::vinsertps, result, a, b, imm(instr.lane << 4));
      } else {
        code_.emit(instr.lane == 0 ? Inst::vmovsd : Inst::vmovlhps, result, a, b);
      }
      break;
    }
    case Op::v128_any_true: {
      const Arg a = values_.pop_reg();
      use_test({Inst::vptest, a, a, Cond::not_equal});
      break;
    }
    INTEGERS(all_true): {
      const Arg a = values_.pop_reg();
      const Arg zeros = values_.temporary(kV128);
      code_.emit(std::array{Inst::vpcmpeqb, Inst::vpcmpeqw, Inst::vpcmpeqd, Inst::vpcmpeqq}[order], zeros, a, splat_constant(0, 1));
      use_test({Inst::vptest, zeros, zeros, Cond::equal});
      break;
    }
    INTEGERS(bitmask): {
      Arg a = values_.pop_reg();
      const Arg result = values_.result(ValType::i32);
      if (order == 1) {
        code_.emit(Inst::vpacksswb, kWholeVectorScratch, a, splat_constant(0, 1));
        a = kWholeVectorScratch;
      }
      code_.emit(std::array{Inst::vpmovmskb, Inst::vpmovmskb, Inst::vmovmskps, Inst::vmovmskpd}[order], result, a);
      break;
    }
    default: return false;
  }
  // clang-format on
  return true;
}

void Compiler::vector_shift(u32 order, Shift shift) {
  const bool is_left = shift == Shift::left;
  const bool is_signed = shift == Shift::right_signed;
  const u32 mask = (8 << order) - 1;
  // x86 cannot shift bytes: each goes to the top of a word, or to the bottom for a left shift, and is packed again.
  const u32 extra = order == 0 && !is_left ? 8 : 0;
  Arg count = values_.pop();
  const Arg a = values_.pop_reg();
  const Arg d = values_.result(kV128);
  const Arg t = order == 0 || (order == 3 && is_signed) ? values_.temporary(kV128) : Arg{};
  if (count.is_imm()) {
    count = imm((count.value & mask) + extra);
  } else {
    code_.move(reg(kScratch, 4), count);
    code_.emit(Inst::and_, reg(kScratch, 4), imm(mask));
    if (extra != 0) code_.emit(Inst::add, reg(kScratch, 4), imm(extra));
    count = kWholeVectorScratch;
    code_.emit(Inst::vmovd, count, reg(kScratch, 4));
  }
  const Inst inst = is_left     ? std::array{Inst::vpsllw, Inst::vpsllw, Inst::vpslld, Inst::vpsllq}[order]
                    : is_signed ? std::array{Inst::vpsraw, Inst::vpsraw, Inst::vpsrad, Inst::vpsrlq}[order]
                                : std::array{Inst::vpsrlw, Inst::vpsrlw, Inst::vpsrld, Inst::vpsrlq}[order];
  if (order == 0) {
    for (const auto& [half, unpack] : {std::pair(d, Inst::vpunpcklbw), std::pair(t, Inst::vpunpckhbw)}) {
      code_.emit(unpack, half, a, a);
      code_.emit(inst, half, half, count);
      if (is_left) code_.emit(Inst::vpand, half, half, splat_constant(0xff, 2));
    }
    return code_.emit(is_signed ? Inst::vpacksswb : Inst::vpackuswb, d, d, t);
  }
  code_.emit(inst, d, a, count);
  if (order != 3 || !is_signed) return;
  // Extends the sign from where the shift has put it.
  code_.move(t, splat_constant(u64{1} << 63, 8));
  code_.emit(Inst::vpsrlq, t, t, count);
  code_.emit(Inst::vpxor, d, d, t);
  code_.emit(Inst::vpsubq, d, d, t);
}

void Compiler::shuffle(const vm::Value& pattern) {
  constexpr u64 kFromSecond = 0x1010'1010'1010'1010;
  const Arg b = values_.pop_reg();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(kV128, a, b);
  const bool only_second = (pattern.low & pattern.high & kFromSecond) == kFromSecond;
  if (only_second || a.reg == b.reg || ((pattern.low | pattern.high) & kFromSecond) == 0) {
    return code_.emit(Inst::vpshufb, result, only_second ? b : a, code_.constant(pattern));
  }
  // An index whose top bit is set selects zero.
  const auto selecting = [&](u64 flip) {
    const auto half = [&](u64 bytes) { return bytes | ((bytes ^ flip) & kFromSecond) << 3; };
    return code_.constant({half(pattern.low), half(pattern.high)});
  };
  code_.emit(Inst::vpshufb, kWholeVectorScratch, b, selecting(kFromSecond));
  code_.emit(Inst::vpshufb, result, a, selecting(0));
  code_.emit(Inst::vpor, result, result, kWholeVectorScratch);
}

}  // namespace tally::jit
