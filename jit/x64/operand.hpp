// An operand of an x86-64 instruction.
#pragma once

#include <bit>

#include "vm/module/value.hpp"

namespace tally::jit {

/// General registers by their encodings, then the sixteen vector registers.
// clang-format off
enum Reg : u8 { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15,
                xmm0, xmm15 = 31, no_reg = 32 };
// clang-format on
inline constexpr u32 kRegCount = 32;
inline constexpr u32 kReturnAddressBytes = 8;

using RegSet = u32;
constexpr RegSet bit(Reg reg) { return static_cast<RegSet>(u64{1} << reg); }
constexpr Reg first_of(RegSet set) { return static_cast<Reg>(std::countr_zero(set)); }
constexpr bool is_vector(Reg reg) { return reg >= xmm0; }

template <typename Visit>
void for_each_reg(RegSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(first_of(set));
}

constexpr bool uses_vector_register(vm::ValType type) { return type >= vm::ValType::v128 && type <= vm::ValType::f32; }
constexpr u8 size_of(vm::ValType type) {
  return type == vm::ValType::i32 || type == vm::ValType::f32 ? 4 : type == vm::ValType::v128 ? 16 : 8;
}
constexpr bool fits_i32(i64 value) { return value == static_cast<i32>(value); }

struct Arg {
  /// A `constant` is memory in the code's data section.
  enum class Kind : u8 { none, reg, mem, imm, constant };

  Kind kind = Kind::none;
  /// In bytes.
  u8 size = 0;
  /// The register itself, or the base of the address.
  Reg reg = no_reg;
  Reg index = no_reg;
  u8 shift = 0;
  /// The immediate (sign-extended, if it has four bytes), the displacement, or a constant's label.
  i64 value = 0;

  [[nodiscard]] constexpr bool is_reg() const { return kind == Kind::reg; }
  [[nodiscard]] constexpr bool is_mem() const { return kind == Kind::mem; }
  [[nodiscard]] constexpr bool is_imm() const { return kind == Kind::imm; }
  [[nodiscard]] constexpr bool is(Reg other) const { return is_reg() && reg == other; }
  [[nodiscard]] constexpr Arg sized(u8 bytes) const { return {kind, bytes, reg, index, shift, value}; }
  [[nodiscard]] constexpr bool is_imm(i64 number) const { return is_imm() && value == number; }
  /// The memory that lies `distance` further on.
  [[nodiscard]] constexpr Arg shifted(i64 distance) const { return {kind, size, reg, index, shift, value + distance}; }
  /// An immediate's bits, zero-extended.
  [[nodiscard]] constexpr u64 bits() const { return size == 4 ? static_cast<u32>(value) : value; }

  friend constexpr bool operator==(const Arg&, const Arg&) = default;
};

constexpr Arg reg(Reg which, u8 size = 8) { return {.kind = Arg::Kind::reg, .size = size, .reg = which}; }
constexpr Arg imm(i64 value, u8 size = 8) {
  return {.kind = Arg::Kind::imm, .size = size, .value = size == 4 ? static_cast<i32>(value) : value};
}
constexpr Arg mem(Reg base, i64 displacement, u8 size = 8) {
  return {.kind = Arg::Kind::mem, .size = size, .reg = base, .value = displacement};
}
constexpr Arg indexed(Reg base, Reg index, u8 shift, i64 displacement, u8 size = 8) {
  return {Arg::Kind::mem, size, base, index, shift, displacement};
}

/// By their encodings, so that flipping the lowest bit negates one.
// clang-format off
enum class Cond : u8 { overflow, no_overflow, below, above_equal, equal, not_equal, below_equal, above,
                       sign, no_sign, parity, no_parity, less, greater_equal, less_equal, greater, always };
// clang-format on
constexpr Cond operator!(Cond cond) { return static_cast<Cond>(static_cast<u8>(cond) ^ 1); }

}  // namespace tally::jit
