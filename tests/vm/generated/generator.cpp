#include "tests/vm/generated/generator.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "vm/writer.hpp"

namespace tally::test {
namespace {

using vm::FuncType;
using vm::Op;
using vm::ValType;
using vm::Writer;
using enum ValType;
using Types = std::vector<ValType>;

constexpr std::array kTypes{ValType::i32, ValType::i64, f32, f64, v128};
constexpr ValType kI32 = ValType::i32;
constexpr ValType kI64 = ValType::i64;
enum Import : u32 { kCounter, kAppend, kReply, kImports };
/// After one global of each type.
constexpr u32 kChecksum = kTypes.size();
/// Only a page's first use is charged, so a program needs many pages to have many such moments.
constexpr u32 kPages = 8;
constexpr u32 kMostPages = kPages + 3;
constexpr u64 kPageBytes = 65536;
/// The unit of the undo log.
constexpr u64 kChunkBytes = 256;

class Generator {
 public:
  Generator(u64 seed, bool hides_nans) : random_(seed), hides_nans_(hides_nans) {
    address_ = chance(3) ? kI64 : kI32;
    palette_ = {kI32, kI32, kI64};
    if (chance(2)) palette_.insert(palette_.end(), {f32, f64});
    if (chance(3)) palette_.insert(palette_.end(), {v128, v128});
    for (u32 code = static_cast<u32>(Op::i32_load); code < vm::kOpCount; ++code) {
      if (is_plain(static_cast<Op>(code)))
        by_result_[letter_type(vm::kOps[code].result)].push_back(static_cast<Op>(code));
    }
  }

  Bytes module() {
    functions_ = {type_index({{kI32}, {kI64}}), type_index({{address_, address_}, {}}), type_index({}), type_index({})};
    for (u32 count = 1 + below(4); count != 0; --count) {
      const bool shares_results = functions_.size() > kImports + 1 && chance(2);
      functions_.push_back(
          type_index({some_types(chance(5) ? 24 : 4),
                      shares_results ? types_[functions_.back()].results : some_types(chance(6) ? 14 : 3)}));
    }
    Writer code;
    code.unsigned_number(functions_.size() - kImports);
    for (function_ = kImports; function_ < functions_.size(); ++function_) code.sized(body());
    return assemble(code);
  }

 private:
  u32 below(u64 bound) { return random_() % bound; }
  bool chance(u32 one_in) { return below(one_in) == 0; }
  template <typename List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }
  ValType some_type() { return pick(palette_); }
  Types some_types(u32 bound) {
    Types types(below(bound));
    for (ValType& type : types) type = some_type();
    return types;
  }
  u32 type_index(const FuncType& type) {
    types_.push_back(type);
    return types_.size() - 1;
  }
  [[nodiscard]] ValType letter_type(char letter) const {
    return letter == 'a' ? address_ : letter == 0 ? unknown : kTypes.at(std::string_view("ilfdv").find(letter));
  }
  [[nodiscard]] bool is_plain(Op op) const {
    const vm::OpInfo& row = info(op);
    if (row.text == nullptr || row.operand_count == 0 ||
        (row.immediate != vm::Immediate::none && row.immediate < vm::Immediate::access1))
      return false;
    const std::string_view text = row.text;
    const bool shows_bits = text.find("reinterpret_f") != text.npos || text.ends_with("copysign") ||
                            text.starts_with("f32x4") || text.starts_with("f64x2") || op == Op::f32_store ||
                            op == Op::f64_store;
    return !hides_nans_ || !shows_bits;
  }

  u64 some_bits(ValType type) {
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
  vm::Value some_value(ValType type) {
    if (type != v128) return {type == kI32 || type == f32 ? static_cast<u32>(some_bits(type)) : some_bits(type)};
    const auto half = [&] {
      return chance(2) ? some_bits(f64) : some_bits(f32) << 32 ^ static_cast<u32>(some_bits(chance(2) ? f32 : kI32));
    };
    return {half(), half()};
  }
  void number(ValType type, u64 value) { out_.constant(type, {type == kI32 ? static_cast<u32>(value) : value}); }
  u32 local_of(ValType type) {
    for (;;) {
      const u32 local = below(chance(2) ? locals_.size() : std::min<u64>(locals_.size(), 8));
      if (locals_[local] == type) return local;
    }
  }

  void masked(ValType type, u64 mask, int depth) {
    expression(type, depth);
    if (chance(300)) return;
    number(type, mask);
    out_.op(type == kI32 ? Op::i32_and : Op::i64_and);
  }
  void on_addresses(Op narrow, Op wide) { out_.op(address_ == kI32 ? narrow : wide); }
  /// Turns the number of pages on top into the address that lies `back` bytes before their end.
  void before_end_of_pages(u64 back) {
    number(address_, 16);
    on_addresses(Op::i32_shl, Op::i64_shl);
    number(address_, back);
    on_addresses(Op::i32_sub, Op::i64_sub);
  }
  /// How many of a range's bytes come before an edge: all, none, or a part, and sometimes it stops just short.
  u64 bytes_before_edge(u64 bytes) {
    if (chance(2)) return below(bytes + 1);
    return pick(std::array<u64, 4>{0, bytes, bytes, bytes + 1});
  }
  /// For a range of `bytes` at `offset` from the address, which is to lie at or across the edge of a page or a chunk.
  /// The edges are far enough from both ends of the memory for any offset below a page's size.
  void edge_address(u64 offset, u64 bytes, int depth) {
    const u64 chunks_back = chance(3) ? below(200) : 0;
    const u64 back = offset + bytes_before_edge(bytes) + chunks_back * kChunkBytes;
    if (chance(2)) {
      number(address_, (2 + below(kPages - 3)) * kPageBytes - back);
    } else {
      // The compiler cannot know this page.
      masked(address_, 3, depth);
      number(address_, 2 + below(2));
      on_addresses(Op::i32_add, Op::i64_add);
      before_end_of_pages(back);
    }
    if (chance(2)) out_.op(Op::local_tee, pointers_ + below(2));
  }
  /// For a range that ends with the memory, however far that has grown, or that crosses into its last page. A few
  /// reach past the end.
  void last_page_address(u64 offset, u64 bytes) {
    out_.op(Op::memory_size, 0);
    const u64 back = chance(3)    ? kPageBytes + bytes_before_edge(bytes)
                     : chance(60) ? below(bytes + 1)
                                  : bytes + below(2);
    before_end_of_pages(offset + back);
  }
  /// For a range of `bytes` at `offset` from it. Mostly in bounds, and often a pointer that earlier accesses have used.
  void address(u64 offset, u64 bytes, int depth) {
    if (offset < kPageBytes && chance(4)) return edge_address(offset, bytes, depth);
    if (offset < kPageBytes && chance(10)) return last_page_address(offset, bytes);
    if (chance(8)) return number(address_, below((kPages - 1) * kPageBytes - 2000));
    if (chance(2)) return void(out_.op(Op::local_get, pointers_ + below(2)));
    masked(address_, chance(4) ? 0x3ffff : 0xffff, depth);
    if (chance(2)) out_.op(Op::local_tee, pointers_ + below(2));
  }
  u64 some_offset() {
    if (chance(400)) return address_ == kI64 ? random_() >> below(64) : random_() >> 32;
    if (chance(2)) return 0;
    return below(chance(8) ? kPageBytes - 2000 : 300);
  }

  void plain(Op op, int depth) {
    const vm::OpInfo& row = info(op);
    const std::string_view text = row.text;
    const u64 offset = row.access_bytes() != 0 ? some_offset() : 0;
    for (u32 i = 0; i < row.operand_count; ++i) {
      const ValType type = letter_type(row.operands[i]);
      const bool is_divisor = i == 1 && (text.find("div_") != text.npos || text.find("rem_") != text.npos);
      if (row.operands[i] == 'a') {
        address(offset, row.access_bytes(), depth);
      } else if (is_divisor && !chance(30)) {
        expression(type, chance(2) ? 0 : depth);
        number(type, 1);
        out_.op(type == kI32 ? Op::i32_or : Op::i64_or);
        if (chance(2)) number((out_.op(Op::drop), type), std::max<u64>(some_value(type).low, 1));
      } else if (text.find("trunc_f") != text.npos && !chance(10)) {
        masked(kI32, 0xffff, depth);
        out_.op(type == f32 ? Op::f32_convert_i32_s : Op::f64_convert_i32_s);
      } else {
        expression(type, i == 1 && chance(3) ? 0 : depth);
      }
    }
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

  void expression(ValType type, int depth) {
    if (depth <= 0 || --budget_ < 0) {
      if (chance(4)) return void(out_.constant(type, some_value(type)));
      if (chance(12)) return void(out_.op(Op::global_get, std::ranges::find(kTypes, type) - kTypes.begin()));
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
      default: break;
    }
    Op op = pick(by_result_[type]);
    const auto fits = [&](char letter) {
      return letter == 0 || std::ranges::count(palette_, letter_type(letter)) != 0;
    };
    for (int tries = 0; tries < 20 && !std::ranges::all_of(info(op).operands, fits); ++tries)
      op = pick(by_result_[type]);
    plain(op, depth - 1);
  }
  /// More operands at once than there are registers.
  void chain(ValType type, int depth) {
    const Op add = type == kI32   ? Op::i32_add
                   : type == kI64 ? Op::i64_add
                   : type == f32  ? Op::f32_mul
                   : type == f64  ? Op::f64_sub
                                  : Op::i32x4_sub;
    const u32 count = chance(4) ? below(36) : 1;
    values(Types(count + 1, type), std::min(depth - 1, 1 + static_cast<int>(below(2))));
    for (u32 i = 0; i < count; ++i) {
      if ((type == kI32 || type == kI64) && chance(3)) {
        number(type, below(5));
        out_.op(type == kI32 ? Op::i32_shl : Op::i64_shl);
        if (chance(2)) expression(type, 0), out_.op(add);
      }
      out_.op(add);
    }
  }
  void values(const Types& types, int depth) {
    for (const ValType type : types) expression(type, types.size() > 4 ? std::min(depth, 2) : depth);
  }
  void condition(int depth) {
    if (chance(3)) return masked(kI32, 1 + below(3), depth);
    const ValType type = some_type();
    const Op first = type == kI64 ? Op::i64_eqz : type == f32 ? Op::f32_eq : type == f64 ? Op::f64_eq : Op::i32_eqz;
    plain(static_cast<Op>(static_cast<u32>(first) + below(type == f32 || type == f64 ? 6 : 11)), depth);
    if (chance(4)) out_.op(Op::i32_eqz);
  }
  void consume(const Types& types) {
    for (std::size_t i = types.size(); i != 0; --i)
      chance(3) ? fold(types[i - 1]) : void(out_.op(Op::local_set, local_of(types[i - 1])));
  }
  /// Adds the top operand to the checksum.
  void fold(ValType type) {
    if (type == v128) {
      const u32 local = local_of(v128);
      out_.op(Op::local_tee, local)
          .op(Op::i64x2_extract_lane, 0)
          .op(Op::local_get, local)
          .op(Op::i64x2_extract_lane, 1)
          .op(Op::i64_sub);
    }
    if (type == f32) out_.op(hides_nans_ ? Op::i32_trunc_sat_f32_s : Op::i32_reinterpret_f32);
    if (type == f64) out_.op(hides_nans_ ? Op::i64_trunc_sat_f64_s : Op::i64_reinterpret_f64);
    if (type == kI32 || type == f32) out_.op(Op::i64_extend_i32_u);
    out_.op(Op::global_get, kChecksum)
        .constant(kI64, {0x9e37'79b9'7f4a'7c15})
        .op(Op::i64_mul)
        .op(Op::i64_add)
        .op(Op::global_set, kChecksum);
  }

  void arm(const FuncType& type, int depth) {
    if (type.params == type.results && chance(2)) return statements(depth);
    consume(type.params);
    statements(depth);
    values(type.results, depth);
    if (chance(5)) leave(depth);
  }
  void block(const Types& results, int depth) {
    const FuncType type{chance(6) ? results : chance(5) ? some_types(4) : Types{}, results};
    const Op op = pick(std::array{Op::block, Op::block, Op::if_, Op::if_, Op::loop});
    // Each loop counts down a local that nothing else writes. The count is shared by all that are at its depth.
    const u32 rounds = pointers_ + 2 + std::min<u32>(loops_, 3);
    if (op == Op::loop) out_.constant(kI32, {1 + below(4)}).op(Op::local_set, rounds);
    values(type.params, depth);
    if (op == Op::if_) condition(depth);
    out_.op(op).signed_number(type_index(type));
    labels_.push_back({op == Op::loop ? type.params : type.results, op == Op::loop ? rounds : 0});
    loops_ += op == Op::loop;
    if (op == Op::loop) {
      consume(type.params);
      statements(depth);
      branch(0, depth);
      values(type.results, depth);
    } else {
      arm(type, depth);
    }
    if (op == Op::if_ && (type.params != type.results || chance(3))) arm((out_.op(Op::else_), type), depth);
    loops_ -= op == Op::loop;
    labels_.pop_back();
    out_.op(Op::end);
  }
  void branch(u32 distance, int depth) {
    const Label label = labels_[labels_.size() - 1 - distance];
    values(label.types, depth);
    if (label.rounds == 0 || chance(100)) {
      condition(depth);
    } else {
      out_.op(Op::local_get, label.rounds)
          .constant(kI32, {1})
          .op(Op::i32_sub)
          .op(Op::local_tee, label.rounds)
          .constant(kI32, {0})
          .op(Op::i32_gt_s);
    }
    out_.op(Op::br_if, distance);
    consume(label.types);
  }
  /// Ends the arm with a branch, a table, a return or a tail call.
  void leave(int depth) {
    const auto forward = [&](u32 distance) { return labels_[labels_.size() - 1 - distance].rounds == 0; };
    u32 target = below(labels_.size());
    while (!forward(target)) ++target;
    const Types types = labels_[labels_.size() - 1 - target].types;
    if (const u32 callee = some_callee();
        callee != 0 && types_[functions_[callee]].results == labels_[0].types && chance(2)) {
      return call(callee, true, depth);
    }
    values(types, depth);
    if (chance(2)) return void(chance(200) ? out_.op(Op::unreachable) : out_.op(Op::br, target));
    masked(kI32, 7, depth);
    const u32 count = below(9);
    out_.op(Op::br_table, count);
    for (u32 i = 0; i <= count; ++i) {
      const u32 other = below(labels_.size());
      out_.unsigned_number(forward(other) && labels_[labels_.size() - 1 - other].types == types ? other : target);
    }
  }
  /// Zero for none. Recursion is rare, since it seldom ends.
  u32 some_callee() {
    if (function_ > kImports && chance(200)) return function_;
    return function_ + 1 < functions_.size() ? function_ + 1 + below(functions_.size() - function_ - 1) : 0;
  }
  void call(u32 callee, bool is_tail, int depth) {
    values(Types(types_[functions_[callee]].params), depth);
    if (chance(2)) return void(out_.op(is_tail ? Op::return_call : Op::call, callee));
    number(kI32, chance(100) ? below(20) : callee);
    out_.op(is_tail ? Op::return_call_indirect : Op::call_indirect, functions_[callee]).byte(0);
  }

  void statement(int depth) {
    const ValType type = some_type();
    switch (depth <= 0 || --budget_ < 0 ? 0 : below(22)) {
      case 0 ... 4: expression(type, depth); return void(out_.op(Op::local_set, local_of(type)));
      case 5 ... 7: return plain(pick(by_result_[unknown]), depth - 1);
      case 8 ... 11: {
        const Types results = chance(3) ? some_types(4) : Types{};
        block(results, depth - 1);
        return consume(results);
      }
      case 12 ... 14: return branch(below(labels_.size() - (labels_.size() > 1 && !chance(8) ? 1 : 0)), depth - 1);
      case 15: expression(type, depth); return fold(type);
      case 16:
        expression(type, depth);
        return void(out_.op(Op::global_set, std::ranges::find(kTypes, type) - kTypes.begin()));
      case 17: return read_counter();
      case 18:
        if (const u32 callee = some_callee(); callee != 0)
          call(callee, false, depth - 1), consume(Types(types_[functions_[callee]].results));
        return;
      case 19: return read_then_write(depth - 1);
      default: return bulk(depth - 1);
    }
  }
  void read_counter() {
    out_.constant(kI32, {below(2)}).op(Op::call, kCounter);
    fold(kI64);
  }
  /// A load and a later store near one address. The counter in between shows when each of their charges fell.
  void read_then_write(int depth) {
    const u32 pointer = pointers_ + below(2);
    edge_address(0, 8, depth);
    out_.op(Op::local_tee, pointer).op(Op::i64_load, 0).byte(0);
    fold(kI64);
    if (chance(2)) read_counter();
    out_.op(Op::local_get, pointer);
    expression(kI64, depth);
    out_.op(Op::i64_store, 0).byte(below(2) * 8);
    if (chance(2)) read_counter();
  }
  void bulk(int depth) {
    if (chance(10)) {
      out_.op(Op::memory_size, 0);
      return fold(address_);
    }
    if (chance(5)) {
      out_.constant(address_, {below(3)}).op(Op::memory_grow, 0);
      return fold(address_);
    }
    const bool copies = chance(2);
    // A long range covers at least one page whole, and so touches three or more.
    const bool is_long = chance(12);
    const u64 bytes =
        is_long ? 2 * kPageBytes + below(3) * below(kPageBytes / 2) : below(chance(3) ? 4 * kChunkBytes : 80);
    const auto range = [&] {
      if (!is_long) return address(0, bytes, depth);
      number(address_, (1 + below(kPages - 3)) * kPageBytes - (chance(2) ? below(2) : below(kPageBytes)));
    };
    range();
    if (copies) {
      range();
    } else {
      expression(kI32, depth);
    }
    if (is_long || chance(2)) {
      number(address_, bytes);
    } else {
      masked(address_, bytes, depth);
    }
    out_.op(copies ? Op::memory_copy : Op::memory_fill, 0);
    if (copies) out_.byte(0);
  }
  void statements(int depth) {
    for (u32 count = below(5); count != 0; --count) statement(depth);
  }

  Bytes body() {
    const FuncType type = types_[functions_[function_]];
    Types own = some_types(chance(8) ? 120 : chance(2) ? 30 : 6);
    own.insert(own.end(), kTypes.begin(), kTypes.end());
    (locals_ = type.params).insert(locals_.end(), own.begin(), own.end());
    pointers_ = locals_.size();
    own.insert(own.end(), {address_, address_, kI32, kI32, kI32, kI32});
    out_ = {};
    out_.unsigned_number(own.size());
    for (const ValType local : own) out_.byte(1).type(local);
    labels_ = {{type.results, 0}};
    if (function_ == kImports) {
      labels_.push_back({});
      for (u32 callee = function_ + 1; callee < functions_.size(); ++callee) {
        budget_ = 20;
        call(callee, (out_.op(Op::block, Writer::kEmptyBlock), false), 0);
        for (const Types results = types_[functions_[callee]].results;
             const ValType result : Types(results.rbegin(), results.rend()))
          fold(result);
        out_.op(Op::end);
      }
      out_.constant(address_, {}).op(Op::global_get, kChecksum).op(Op::i64_store, 0).byte(0);
      return out_.constant(address_, {})
          .constant(address_, {8})
          .op(Op::call, kAppend)
          .op(Op::call, kReply)
          .op(Op::end)
          .bytes;
    }
    budget_ = 20 + static_cast<int>(below(200));
    for (u32 local = type.params.size(); local < locals_.size(); ++local) {
      if (chance(2)) out_.constant(locals_[local], some_value(locals_[local])).op(Op::local_set, local);
    }
    while (budget_ > 0) statement(2 + static_cast<int>(below(5)));
    for (u32 local = 0, one_in = 1 + below(3); local < locals_.size(); ++local) {
      if (chance(one_in)) fold((out_.op(Op::local_get, local), locals_[local]));
    }
    values(type.results, 1);
    return out_.op(Op::end).bytes;
  }

  Bytes assemble(const Writer& code) {
    using vm::SectionId;
    Writer file;
    const auto section = [&](SectionId id, std::size_t count, auto item) {
      Writer items;
      items.unsigned_number(count);
      for (u32 i = 0; i < count; ++i) item(items, i);
      file.section(id, items.bytes);
    };
    file.preamble();
    section(SectionId::type, types_.size(), [&](Writer& w, u32 i) { w.type(types_[i]); });
    constexpr std::array kNames{"performance_counter", "msg_reply_data_append", "msg_reply"};
    section(SectionId::import, kImports,
            [&](Writer& w, u32 i) { w.name("ic0").name(kNames[i]).byte(0).unsigned_number(functions_[i]); });
    section(SectionId::function, functions_.size() - kImports,
            [&](Writer& w, u32 i) { w.unsigned_number(functions_[kImports + i]); });
    section(SectionId::table, 1, [&](Writer& w, u32) { w.type(funcref).byte(0).byte(16); });
    section(SectionId::memory, 1,
            [&](Writer& w, u32) { w.byte(address_ == kI64 ? 5 : 1).byte(kPages).byte(kMostPages); });
    section(SectionId::global, kChecksum + 1, [&](Writer& w, u32 i) {
      const ValType type = i == kChecksum ? kI64 : kTypes[i];
      w.type(type).byte(1).constant(type, some_value(type)).op(Op::end);
    });
    section(SectionId::exports, 1, [&](Writer& w, u32) { w.name("canister_update run").byte(0).byte(kImports); });
    section(SectionId::element, 1, [&](Writer& w, u32) {
      w.byte(0).constant(kI32, {kImports + 1}).op(Op::end).unsigned_number(functions_.size() - kImports - 1);
      for (u32 function = kImports + 1; function < functions_.size(); ++function) w.unsigned_number(function);
    });
    file.section(SectionId::code, code.bytes);
    section(SectionId::data, 1, [&](Writer& w, u32) {
      w.byte(0).constant(address_, {}).op(Op::end).unsigned_number(300);
      for (int i = 0; i < 300; ++i) w.byte(random_());
    });
    return file.bytes;
  }

  struct Label {
    Types types;
    /// The local that a loop counts down, or 0.
    u32 rounds = 0;
  };

  std::mt19937_64 random_;
  bool hides_nans_;
  ValType address_{};
  Types palette_;
  std::map<ValType, std::vector<Op>> by_result_;
  std::vector<FuncType> types_;
  std::vector<u32> functions_;

  u32 function_ = 0;
  Writer out_;
  Types locals_;
  /// Two locals for addresses follow the others, and then those of the loops.
  u32 pointers_ = 0;
  std::vector<Label> labels_;
  u32 loops_ = 0;
  int budget_ = 0;
};

}  // namespace

Bytes generate_program(u64 seed, bool hides_nans) { return Generator(seed, hides_nans).module(); }

}  // namespace tally::test
