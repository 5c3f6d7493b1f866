// The opcode table as an enum and as an array of facts.
#pragma once

#include <array>
#include <string_view>

#include "vm/module/opcode_table.hpp"
#include "vm/support/integers.hpp"

namespace tally::vm {

#define X(name, code, ...) name = code,
/// `charge` and `probe` are not WebAssembly's. The decoder puts a charge at the start of each segment that has a price.
enum class Op : u16 { TALLY_OPS(X) probe = 0xfe, charge = 0xff };
#undef X

/// The block type with no parameters and no results, and the byte that a function type starts with.
inline constexpr u8 kEmptyBlockType = 0x40;
inline constexpr u8 kFuncTypeForm = 0x60;

/// An opcode that starts with one of these prefixes is numbered from the base below it.
inline constexpr u8 kMiscPrefix = 0xfc;
inline constexpr u8 kVectorPrefix = 0xfd;
inline constexpr u32 kMiscOps = 0x100;
inline constexpr u32 kVectorOps = 0x200;
inline constexpr u32 kOpCount = 0x300;

/// What follows an opcode. `accessN` is the alignment and offset of an N-byte access; `laneN` picks one of N lanes.
// clang-format off
enum class Immediate : u8 {
  none, block, label, labels, function, indirect, types, local, global, heap_type, i32, i64, f32, f64, v128,
  table, two_tables, element, element_table, memory, two_memories, data, data_memory,
  access1, access2, access4, access8, access16, access1_lane, access2_lane, access4_lane, access8_lane,
  lane2, lane4, lane8, lane16, shuffle,
};
// clang-format on

struct OpInfo {
  const char* text = nullptr;  ///< Null for a code that is not assigned.
  Immediate immediate = Immediate::none;
  u8 operand_count = 0;
  std::array<char, 3> operands{};  ///< Letters of the signature.
  char result = 0;                 ///< A letter, or 0 for none.
  u16 price = 0;

  /// How many bytes a load or store touches; 0 for any other instruction.
  [[nodiscard]] constexpr u32 access_bytes() const {
    if (immediate < Immediate::access1 || immediate > Immediate::access8_lane) return 0;
    const auto first = accesses_lane() ? Immediate::access1_lane : Immediate::access1;
    return 1U << (static_cast<u32>(immediate) - static_cast<u32>(first));
  }
  [[nodiscard]] constexpr bool accesses_lane() const {
    return immediate >= Immediate::access1_lane && immediate <= Immediate::access8_lane;
  }
};

constexpr OpInfo make_op_info(const char* text, Immediate immediate, std::string_view signature, u16 price) {
  OpInfo info{.text = text, .immediate = immediate, .price = price};
  if (signature.empty()) return info;
  const std::size_t colon = signature.find(':');
  info.operand_count = colon;
  for (std::size_t i = 0; i < colon; ++i) info.operands[i] = signature[i];
  if (colon + 1 < signature.size()) info.result = signature[colon + 1];
  return info;
}

inline constexpr std::array<OpInfo, kOpCount> kOps = [] {
  std::array<OpInfo, kOpCount> ops{};
#define X(name, code, text, immediate, signature, price) \
  ops[code] = make_op_info(text, Immediate::immediate, signature, price);
  TALLY_OPS(X)
#undef X
  return ops;
}();

constexpr const OpInfo& info(Op op) { return kOps[static_cast<u16>(op)]; }

}  // namespace tally::vm

/// Makes a `case` label of each row: `TALLY_LOAD_OPS(TALLY_CASE) return load(instr);`
#define TALLY_CASE(name, ...) case ::tally::vm::Op::name:
