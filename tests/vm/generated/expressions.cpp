// Values, locals and conditions.
#include "tests/vm/generated/generator.hpp"

namespace tally::test::generation {

u64 Generator::some_bits(ValType type) {
  constexpr std::array<u64, 14> kEdges{0,  1,  2,   3,      7,           8,           10,
                                       31, 64, 255, 0xffff, 0x7fff'ffff, 0x8000'0000, u64{1} << 63};
  constexpr std::array kFloats{0.0,
                               -0.0,
                               1.0,
                               -1.5,
                               0.5,
                               1e30,
                               0x1p31,
                               -0x1p31,
                               0x1p32,
                               0x1p63,
                               __builtin_inf(),
                               __builtin_nan("0x123456789abcd")};
  if (chance(4)) return random_() >> (chance(2) ? 0 : below(64));
  if (type == f32) return std::bit_cast<u32>(static_cast<float>(pick(kFloats)));
  if (type == f64) return std::bit_cast<u64>(pick(kFloats));
  return chance(4) ? 0 - pick(kEdges) : pick(kEdges);
}

vm::Value Generator::some_value(ValType type) {
  if (type != v128) return {type == kI32 || type == f32 ? static_cast<u32>(some_bits(type)) : some_bits(type)};
  const auto half = [&] {
    return chance(2) ? some_bits(f64) : some_bits(f32) << 32 ^ static_cast<u32>(some_bits(chance(2) ? f32 : kI32));
  };
  return {half(), half()};
}

u64 Generator::some_divisor(ValType type) {
  const u64 bits = chance(3) ? some_bits(type) : chance(2) ? (u64{1} << below(34)) + below(3) - 1 : below(1000);
  return std::max<u64>(type == kI32 ? static_cast<u32>(bits) : bits, 1);
}

/// A number that the compiler cannot know.
void Generator::hidden_number(ValType type, u64 value) {
  number(type, value);
  out_.op(Op::global_set, global_of(type)).op(Op::global_get, global_of(type));
}

u32 Generator::add_local(ValType type) {
  locals_.push_back(type);
  return locals_.size() - 1;
}

/// One that may hold any value. The first few are the likeliest.
u32 Generator::local_of(ValType type) {
  std::vector<u32>& locals = variables_[type];
  if (locals.empty() || (is_small() && chance(12))) locals.push_back(add_local(type));
  return locals[below(chance(2) ? locals.size() : std::min<u64>(locals.size(), 3))];
}

u32 Generator::reserved_local(std::optional<u32>& local, ValType type) {
  if (!local) local = add_local(type);
  return *local;
}

void Generator::masked(ValType type, u64 mask, int depth) {
  expression(type, depth);
  if (chance(300)) return;
  number(type, mask);
  out_.op(type == kI32 ? Op::i32_and : Op::i64_and);
}

void Generator::plain(Op op, int depth) {
  const vm::OpInfo& row = info(op);
  const std::string_view text = row.text;
  const u64 offset = row.access_bytes() != 0 ? some_offset() : 0;
  const bool is_constant = chance(16);
  for (u32 i = 0; i < row.operand_count; ++i) {
    const ValType type = letter_type(row.operands[i]);
    const bool is_divisor = i == 1 && (text.find("div_") != text.npos || text.find("rem_") != text.npos);
    if (row.operands[i] == 'a') {
      address(offset, row.access_bytes(), depth);
    } else if (is_divisor && !chance(30)) {
      expression(type, chance(2) ? 0 : depth);
      number(type, 1);
      out_.op(type == kI32 ? Op::i32_or : Op::i64_or);
      if (chance(2)) {
        out_.op(Op::drop);
        number(type, some_divisor(type));
      }
    } else if (text.find("trunc_f") != text.npos && !chance(10)) {
      masked(kI32, 0xffff, depth);
      out_.op(type == f32 ? Op::f32_convert_i32_s : Op::f64_convert_i32_s);
    } else if (is_constant) {
      out_.constant(type, some_value(type));
    } else {
      expression(type, i == 1 && chance(3) ? 0 : depth);
    }
  }
  instruction(op, offset);
}

/// With its immediates. Only an access has an offset.
void Generator::instruction(Op op, u64 offset) {
  const vm::OpInfo& row = info(op);
  out_.op(op);
  if (row.access_bytes() != 0) {
    out_.byte(0).unsigned_number(offset);
    if (row.accesses_lane()) out_.byte(below(16 / row.access_bytes()));
  } else if (row.immediate == vm::Immediate::shuffle) {
    const u32 first = 16 * below(2);
    for (u32 i = 0, mixes = below(2); i < 16; ++i) out_.byte(mixes != 0 ? below(32) : first + below(16));
  } else if (row.immediate != vm::Immediate::none) {
    out_.byte(below(2U << (static_cast<u32>(row.immediate) - static_cast<u32>(vm::Immediate::lane2))));
  }
}

void Generator::expression(ValType type, int depth) {
  if (depth <= 0 || --budget_ < 0) {
    if (chance(4)) return void(out_.constant(type, some_value(type)));
    if (chance(12)) return void(out_.op(Op::global_get, global_of(type)));
    return void(out_.op(Op::local_get, local_of(type)));
  }
  switch (below(24)) {
    case 0:
    case 1: expression(type, depth - 1); return void(out_.op(Op::local_tee, local_of(type)));
    case 2:
      values({type, type}, depth - 1);
      condition(depth - 1);
      return void(out_.op(Op::select));
    case 3: return block({type}, depth - 1);
    case 4: expression(type, depth - 1); return statement(depth - 1);
    case 5: return chain(type, depth);
    case 6 ... 8:
      if (call_for(type, depth - 1)) return;
      break;
    default: break;
  }
  plain(fitting(by_result_[type]), depth - 1);
}

/// Prefers an instruction whose types are in the palette.
Op Generator::fitting(const std::vector<Op>& ops) {
  const auto fits = [&](char letter) { return letter == 0 || std::ranges::count(palette_, letter_type(letter)) != 0; };
  Op op = pick(ops);
  for (int tries = 0; tries < 20; ++tries) {
    if (std::ranges::all_of(info(op).operands, fits) && fits(info(op).result)) break;
    op = pick(ops);
  }
  return op;
}

/// More operands at once than there are registers.
void Generator::chain(ValType type, int depth) {
  const Op add = type == kI32   ? Op::i32_add
                 : type == kI64 ? Op::i64_add
                 : type == f32  ? Op::f32_mul
                 : type == f64  ? Op::f64_sub
                                : Op::i32x4_sub;
  const u32 count = chance(is_small() ? 12 : 4) ? below(36) : 1;
  values(Types(count + 1, type), std::min(depth - 1, 1 + static_cast<int>(below(2))));
  for (u32 i = 0; i < count; ++i) {
    if ((type == kI32 || type == kI64) && chance(3)) {
      number(type, below(5));
      out_.op(type == kI32 ? Op::i32_shl : Op::i64_shl);
      if (chance(2)) {
        expression(type, 0);
        out_.op(add);
      }
    }
    out_.op(add);
  }
}

void Generator::values(const Types& types, int depth) {
  for (const ValType type : types) expression(type, types.size() > 4 ? std::min(depth, 2) : depth);
}

void Generator::condition(int depth) {
  if (chance(3)) return masked(kI32, 1 + below(3), depth);
  if (chance(5)) return bit_test(depth);
  const ValType type = some_type();
  const Op first = type == kI64 ? Op::i64_eqz : type == f32 ? Op::f32_eq : type == f64 ? Op::f64_eq : Op::i32_eqz;
  plain(static_cast<Op>(static_cast<u32>(first) + below(type == f32 || type == f64 ? 6 : 11)), depth);
  if (chance(6)) out_.op(Op::i64_extend_i32_u).op(chance(2) ? Op::i32_wrap_i64 : Op::i64_eqz);
  if (chance(4)) out_.op(Op::i32_eqz);
}

/// Tests the lowest bit or a mask, in the ways that compilers do.
void Generator::bit_test(int depth) {
  const ValType type = chance(2) ? kI32 : kI64;
  expression(type, depth);
  if (chance(2)) {
    out_.op(type == kI32 ? Op::i32_ctz : Op::i64_ctz);
  } else {
    expression(type, 0);
    out_.op(type == kI32 ? Op::i32_and : Op::i64_and);
  }
  if (type == kI64) out_.op(chance(2) ? Op::i32_wrap_i64 : Op::i64_eqz);
  if (chance(3)) out_.op(Op::i32_eqz);
}

void Generator::consume(const Types& types) {
  for (std::size_t i = types.size(); i != 0; --i) {
    if (chance(3)) {
      fold(types[i - 1]);
    } else {
      out_.op(Op::local_set, local_of(types[i - 1]));
    }
  }
}

/// Adds the top operand to the checksum.
void Generator::fold(ValType type) {
  if (type == v128) {
    const u32 local = local_of(v128);
    out_.op(Op::local_tee, local)
        .op(Op::i64x2_extract_lane, 0)
        .op(Op::local_get, local)
        .op(Op::i64x2_extract_lane, 1)
        .op(Op::i64_sub);
  }
  if (type == f32) out_.op(suits_meter_ ? Op::i32_trunc_sat_f32_s : Op::i32_reinterpret_f32);
  if (type == f64) out_.op(suits_meter_ ? Op::i64_trunc_sat_f64_s : Op::i64_reinterpret_f64);
  if (type == kI32 || type == f32) out_.op(Op::i64_extend_i32_u);
  out_.op(Op::global_get, kChecksum)
      .constant(kI64, {0x9e37'79b9'7f4a'7c15})
      .op(Op::i64_mul)
      .op(Op::i64_add)
      .op(Op::global_set, kChecksum);
}

void Generator::division() {
  constexpr std::array kNarrow{Op::i32_div_s, Op::i32_div_u, Op::i32_rem_s, Op::i32_rem_u};
  constexpr std::array kWide{Op::i64_div_s, Op::i64_div_u, Op::i64_rem_s, Op::i64_rem_u};
  const ValType type = chance(2) ? kI32 : kI64;
  const u64 divisor = some_divisor(type);
  if (chance(2)) {
    expression(type, 1);
  } else {
    // A reciprocal that is slightly off shows first beside the largest multiples.
    const u64 largest = ~u64{0} >> ((type == kI32 ? 32 : 0) + below(2));
    const u64 dividend = largest / divisor * divisor - below(2);
    hidden_number(type, chance(3) ? 0 - dividend : dividend);
  }
  number(type, divisor);
  out_.op(pick(type == kI32 ? kNarrow : kWide));
  fold(type);
}

}  // namespace tally::test::generation
