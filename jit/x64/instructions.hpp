// The x86-64 instructions that the JIT uses, apart from jumps and the others that take a condition.
#pragma once

#include "vm/support/integers.hpp"

// The second column is AsmJit's spelling, which only jit/x64/assembler.cpp reads.
// clang-format off
#define TALLY_X64_INSTRUCTIONS(X) \
  X(add, Add) X(and_, And) X(andn, Andn) X(call, Call) X(cdq, Cdq) X(cmp, Cmp) X(cqo, Cqo) \
  X(div, Div) X(idiv, Idiv) X(imul, Imul) X(jmp, Jmp) X(lea, Lea) X(lzcnt, Lzcnt) X(mov, Mov) X(movsx, Movsx) \
  X(movsxd, Movsxd) X(movzx, Movzx) X(mulx, Mulx) X(neg, Neg) X(or_, Or) X(pop, Pop) X(popcnt, Popcnt) \
  X(push, Push) X(ret, Ret) X(rorx, Rorx) X(sar, Sar) X(sarx, Sarx) X(shl, Shl) X(shlx, Shlx) X(shr, Shr) \
  X(shrx, Shrx) X(sub, Sub) X(test, Test) X(tzcnt, Tzcnt) X(vaddpd, Vaddpd) X(vaddps, Vaddps) X(vaddsd, Vaddsd) \
  X(vaddss, Vaddss) X(vandps, Vandps) X(vblendvpd, Vblendvpd) X(vblendvps, Vblendvps) X(vcmppd, Vcmppd) \
  X(vcmpps, Vcmpps) X(vcmpsd, Vcmpsd) X(vcmpss, Vcmpss) X(vcvtdq2pd, Vcvtdq2pd) X(vcvtdq2ps, Vcvtdq2ps) \
  X(vcvtpd2ps, Vcvtpd2ps) X(vcvtps2pd, Vcvtps2pd) X(vcvtsd2ss, Vcvtsd2ss) X(vcvtsi2sd, Vcvtsi2sd) \
  X(vcvtsi2ss, Vcvtsi2ss) X(vcvtss2sd, Vcvtss2sd) X(vcvttpd2dq, Vcvttpd2dq) X(vcvttps2dq, Vcvttps2dq) \
  X(vcvttsd2si, Vcvttsd2si) X(vcvttss2si, Vcvttss2si) X(vdivpd, Vdivpd) X(vdivps, Vdivps) X(vdivsd, Vdivsd) \
  X(vdivss, Vdivss) X(vinsertps, Vinsertps) X(vmaxpd, Vmaxpd) X(vmaxps, Vmaxps) X(vmaxsd, Vmaxsd) \
  X(vmaxss, Vmaxss) X(vminpd, Vminpd) X(vminps, Vminps) X(vminsd, Vminsd) X(vminss, Vminss) X(vmovd, Vmovd) \
  X(vmovlhps, Vmovlhps) X(vmovmskpd, Vmovmskpd) X(vmovmskps, Vmovmskps) X(vmovq, Vmovq) X(vmovsd, Vmovsd) \
  X(vmovss, Vmovss) X(vmovups, Vmovups) X(vmulpd, Vmulpd) X(vmulps, Vmulps) X(vmulsd, Vmulsd) X(vmulss, Vmulss) \
  X(vorps, Vorps) X(vpabsb, Vpabsb) X(vpabsd, Vpabsd) X(vpabsw, Vpabsw) X(vpackssdw, Vpackssdw) \
  X(vpacksswb, Vpacksswb) X(vpackusdw, Vpackusdw) X(vpackuswb, Vpackuswb) X(vpaddb, Vpaddb) X(vpaddd, Vpaddd) \
  X(vpaddq, Vpaddq) X(vpaddsb, Vpaddsb) X(vpaddsw, Vpaddsw) X(vpaddusb, Vpaddusb) X(vpaddusw, Vpaddusw) \
  X(vpaddw, Vpaddw) X(vpand, Vpand) X(vpandn, Vpandn) X(vpavgb, Vpavgb) X(vpavgw, Vpavgw) \
  X(vpbroadcastb, Vpbroadcastb) X(vpbroadcastd, Vpbroadcastd) X(vpbroadcastq, Vpbroadcastq) \
  X(vpbroadcastw, Vpbroadcastw) X(vpcmpeqb, Vpcmpeqb) X(vpcmpeqd, Vpcmpeqd) X(vpcmpeqq, Vpcmpeqq) \
  X(vpcmpeqw, Vpcmpeqw) X(vpcmpgtb, Vpcmpgtb) X(vpcmpgtd, Vpcmpgtd) X(vpcmpgtq, Vpcmpgtq) X(vpcmpgtw, Vpcmpgtw) \
  X(vpermilpd, Vpermilpd) X(vpermilps, Vpermilps) X(vpextrb, Vpextrb) X(vpextrd, Vpextrd) X(vpextrq, Vpextrq) \
  X(vpextrw, Vpextrw) X(vpinsrb, Vpinsrb) X(vpinsrd, Vpinsrd) X(vpinsrq, Vpinsrq) X(vpinsrw, Vpinsrw) \
  X(vpmaddubsw, Vpmaddubsw) X(vpmaddwd, Vpmaddwd) X(vpmaxsb, Vpmaxsb) X(vpmaxsd, Vpmaxsd) X(vpmaxsw, Vpmaxsw) \
  X(vpmaxub, Vpmaxub) X(vpmaxud, Vpmaxud) X(vpmaxuw, Vpmaxuw) X(vpminsb, Vpminsb) X(vpminsd, Vpminsd) \
  X(vpminsw, Vpminsw) X(vpminub, Vpminub) X(vpminud, Vpminud) X(vpminuw, Vpminuw) X(vpmovmskb, Vpmovmskb) \
  X(vpmovsxbw, Vpmovsxbw) X(vpmovsxdq, Vpmovsxdq) X(vpmovsxwd, Vpmovsxwd) X(vpmovzxbw, Vpmovzxbw) \
  X(vpmovzxdq, Vpmovzxdq) X(vpmovzxwd, Vpmovzxwd) X(vpmuldq, Vpmuldq) X(vpmulhrsw, Vpmulhrsw) X(vpmulld, Vpmulld) \
  X(vpmullw, Vpmullw) X(vpmuludq, Vpmuludq) X(vpor, Vpor) X(vpshufb, Vpshufb) X(vpslld, Vpslld) X(vpsllq, Vpsllq) \
  X(vpsllw, Vpsllw) X(vpsrad, Vpsrad) X(vpsraw, Vpsraw) X(vpsrld, Vpsrld) X(vpsrlq, Vpsrlq) X(vpsrlw, Vpsrlw) \
  X(vpsubb, Vpsubb) X(vpsubd, Vpsubd) X(vpsubq, Vpsubq) X(vpsubsb, Vpsubsb) X(vpsubsw, Vpsubsw) \
  X(vpsubusb, Vpsubusb) X(vpsubusw, Vpsubusw) X(vpsubw, Vpsubw) X(vptest, Vptest) X(vpunpckhbw, Vpunpckhbw) \
  X(vpunpckhqdq, Vpunpckhqdq) X(vpunpcklbw, Vpunpcklbw) X(vpxor, Vpxor) X(vroundpd, Vroundpd) \
  X(vroundps, Vroundps) X(vroundsd, Vroundsd) X(vroundss, Vroundss) X(vshufps, Vshufps) X(vsqrtpd, Vsqrtpd) \
  X(vsqrtps, Vsqrtps) X(vsqrtsd, Vsqrtsd) X(vsqrtss, Vsqrtss) X(vsubpd, Vsubpd) X(vsubps, Vsubps) \
  X(vsubsd, Vsubsd) X(vsubss, Vsubss) X(vtestps, Vtestps) X(vucomisd, Vucomisd) X(vucomiss, Vucomiss) \
  X(vxorps, Vxorps) X(xor_, Xor)
// clang-format on

namespace tally::jit {

#define X(name, spelling) name,
enum class Inst : u8 { none, TALLY_X64_INSTRUCTIONS(X) };
#undef X

/// The immediates of `vround`. Each has bit 3 set, which keeps an inexact result from being reported.
namespace rounding {
inline constexpr i8 kNearest = 8;
inline constexpr i8 kDown = 9;
inline constexpr i8 kUp = 10;
inline constexpr i8 kTowardsZero = 11;
}  // namespace rounding

/// The immediates of `vcmp`. A NaN satisfies only the last three.
namespace predicate {
inline constexpr i8 kEqual = 0;
inline constexpr i8 kLess = 1;
inline constexpr i8 kLessOrEqual = 2;
inline constexpr i8 kUnordered = 3;
inline constexpr i8 kNotEqual = 4;
inline constexpr i8 kNotLess = 5;
}  // namespace predicate

}  // namespace tally::jit
