// The vector instructions that take or give a scalar, and shuffles.
#include "jit/lower/compiler.hpp"

namespace tally::jit {
namespace {

constexpr Arg kOther = reg(kVectorScratch, 16);
constexpr auto kV128 = vm::ValType::v128;

/// 0 for lanes of a byte, up to 3 for eight.
u32 lane_order(vm::Op op) {
  const char digit = vm::info(op).text[1];
  return digit == '8' ? 0 : digit == '1' ? 1 : digit == '3' ? 2 : 3;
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
    INTEGERS(shl): INTEGERS(shr_s): INTEGERS(shr_u): vector_shift(instr); break;
    INTEGERS(splat): case Op::f32x4_splat: case Op::f64x2_splat: {
      Arg a = values_.pop_reg();
      const Arg result = values_.result(kV128, a);
      if (!is_vector(a.reg)) code_.emit(order == 3 ? kIdVmovq : kIdVmovd, result, std::exchange(a, result));
      code_.emit(std::array{kIdVpbroadcastb, kIdVpbroadcastw, kIdVpbroadcastd, kIdVpbroadcastq}[order], result, a);
      break;
    }
    case Op::i8x16_extract_lane_s: case Op::i8x16_extract_lane_u: case Op::i16x8_extract_lane_s:
    case Op::i16x8_extract_lane_u: case Op::i32x4_extract_lane: case Op::i64x2_extract_lane: {
      const Arg a = values_.pop_reg();
      const Arg result = values_.result(instr.type);
      code_.emit(std::array{kIdVpextrb, kIdVpextrw, kIdVpextrd, kIdVpextrq}[order], result, a, lane);
      if (instr.op == Op::i8x16_extract_lane_s || instr.op == Op::i16x8_extract_lane_s) {
        code_.emit(kIdMovsx, result, result.sized(1 << order));
      }
      break;
    }
    case Op::f32x4_extract_lane: case Op::f64x2_extract_lane: {
      const Arg a = values_.pop_reg();
      code_.emit(order == 2 ? kIdVpermilps : kIdVpermilpd, values_.result(instr.type, a), a, lane);
      break;
    }
    INTEGERS(replace_lane): case Op::f32x4_replace_lane: case Op::f64x2_replace_lane: {
      const Arg b = values_.pop_reg();
      const Arg a = values_.pop_reg();
      const Arg result = values_.result(kV128, a, b);
      if (!is_vector(b.reg)) {
        code_.emit(std::array{kIdVpinsrb, kIdVpinsrw, kIdVpinsrd, kIdVpinsrq}[order], result, a, b, lane);
      } else if (order == 2) {
        code_.emit(kIdVinsertps, result, a, b, imm(instr.lane << 4));
      } else {
        code_.emit(instr.lane == 0 ? kIdVmovsd : kIdVmovlhps, result, a, b);
      }
      break;
    }
    case Op::v128_any_true: {
      const Arg a = values_.pop_reg();
      use_test({kIdVptest, a, a, Cond::not_equal});
      break;
    }
    INTEGERS(all_true): {
      const Arg a = values_.pop_reg();
      const Arg zeros = values_.temporary(kV128);
      code_.emit(std::array{kIdVpcmpeqb, kIdVpcmpeqw, kIdVpcmpeqd, kIdVpcmpeqq}[order], zeros, a, splat_constant(0, 1));
      use_test({kIdVptest, zeros, zeros, Cond::equal});
      break;
    }
    INTEGERS(bitmask): {
      Arg a = values_.pop_reg();
      const Arg result = values_.result(ValType::i32);
      if (order == 1) code_.emit(kIdVpacksswb, kOther, std::exchange(a, kOther), splat_constant(0, 1));
      code_.emit(std::array{kIdVpmovmskb, kIdVpmovmskb, kIdVmovmskps, kIdVmovmskpd}[order], result, a);
      break;
    }
    default: return false;
  }
  // clang-format on
  return true;
}

void Compiler::vector_shift(const Instr& instr) {
  const u32 order = lane_order(instr.op);
  const std::string_view text = vm::info(instr.op).text;
  const bool is_left = text.ends_with("shl");
  const bool is_signed = text.ends_with("_s");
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
    code_.emit(kIdAnd, reg(kScratch, 4), imm(mask));
    if (extra != 0) code_.emit(kIdAdd, reg(kScratch, 4), imm(extra));
    code_.emit(kIdVmovd, count = kOther, reg(kScratch, 4));
  }
  const InstId id = is_left     ? std::array{kIdVpsllw, kIdVpsllw, kIdVpslld, kIdVpsllq}[order]
                    : is_signed ? std::array{kIdVpsraw, kIdVpsraw, kIdVpsrad, kIdVpsrlq}[order]
                                : std::array{kIdVpsrlw, kIdVpsrlw, kIdVpsrld, kIdVpsrlq}[order];
  if (order == 0) {
    for (const auto& [half, unpack] : {std::pair(d, kIdVpunpcklbw), std::pair(t, kIdVpunpckhbw)}) {
      code_.emit(unpack, half, a, a);
      code_.emit(id, half, half, count);
      if (is_left) code_.emit(kIdVpand, half, half, splat_constant(0xff, 2));
    }
    return code_.emit(is_signed ? kIdVpacksswb : kIdVpackuswb, d, d, t);
  }
  code_.emit(id, d, a, count);
  if (order != 3 || !is_signed) return;
  // Extends the sign from where the shift has put it.
  code_.move(t, splat_constant(u64{1} << 63, 8));
  code_.emit(kIdVpsrlq, t, t, count);
  code_.emit(kIdVpxor, d, d, t);
  code_.emit(kIdVpsubq, d, d, t);
}

void Compiler::shuffle(const vm::Value& pattern) {
  constexpr u64 kFromSecond = 0x1010'1010'1010'1010;
  const Arg b = values_.pop_reg();
  const Arg a = values_.pop_reg();
  const Arg result = values_.result(kV128, a, b);
  const bool only_second = (pattern.low & pattern.high & kFromSecond) == kFromSecond;
  if (only_second || a.reg == b.reg || ((pattern.low | pattern.high) & kFromSecond) == 0) {
    return code_.emit(kIdVpshufb, result, only_second ? b : a, code_.constant(pattern));
  }
  // An index whose top bit is set selects zero.
  const auto selecting = [&](u64 flip) {
    const auto half = [&](u64 bytes) { return bytes | ((bytes ^ flip) & kFromSecond) << 3; };
    return code_.constant({half(pattern.low), half(pattern.high)});
  };
  code_.emit(kIdVpshufb, kOther, b, selecting(kFromSecond));
  code_.emit(kIdVpshufb, result, a, selecting(0));
  code_.emit(kIdVpor, result, result, kOther);
}

}  // namespace tally::jit
