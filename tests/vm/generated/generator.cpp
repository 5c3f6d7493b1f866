#include "tests/vm/generated/generator.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <random>

#include "vm/limits.hpp"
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
/// The imports, the functions that every program has, and then the random ones: first the large, then the small.
enum Function : u32 { kCounter, kAppend, kReply, kRun, kDescend, kCallAll, kFirstRandom };
constexpr u32 kImports = kRun;
constexpr u32 kTableEntries = 24;
/// After one global of each type come the checksum, and the number of recursive calls that may still be made.
constexpr u32 kChecksum = kTypes.size();
constexpr u32 kRecursions = kChecksum + 1;
/// Only a page's first use is charged, so a program needs many pages to have many such moments.
constexpr u32 kPages = 8;
constexpr u32 kMostPages = kPages + 3;
constexpr u64 kPageBytes = 65536;
/// The unit of the undo log.
constexpr u64 kChunkBytes = 256;
/// How far a run of accesses goes from its pointer. The memory starts with random bytes this near to each page's edge.
constexpr u64 kReach = 640;
/// The size of the frames that use up the stack.
constexpr u32 kDescentBytes = 8192;

class Generator {
 public:
  Generator(u64 seed, bool suits_meter) : random_(seed), suits_meter_(suits_meter) {
    address_ = chance(3) ? kI64 : kI32;
    palette_ = {kI32, kI32, kI64};
    if (chance(2)) palette_.insert(palette_.end(), {f32, f64});
    if (chance(3)) palette_.insert(palette_.end(), {v128, v128});
    for (u32 code = static_cast<u32>(Op::i32_load); code < vm::kOpCount; ++code) {
      const auto op = static_cast<Op>(code);
      if (!is_plain(op)) continue;
      by_result_[letter_type(info(op).result)].push_back(op);
      if (info(op).access_bytes() != 0) accesses_.push_back(op);
    }
  }

  Bytes module() {
    for (const FuncType& type : {FuncType{{kI32}, {kI64}}, {{address_, address_}, {}}, {}, {}, {{kI32}, {}}, {}}) {
      functions_.push_back({type_index(type)});
    }
    for (u32 count = 1 + below(3); count != 0; --count) declare(chance(5) ? 24 : 4, chance(6) ? 14 : 3);
    first_small_ = functions_.size();
    const Types whole_palette = palette_;
    const auto choose_palette = [&] { palette_ = chance(2) ? whole_palette : Types{kI32, kI32, kI64}; };
    for (u32 count = below(10); count != 0; --count) {
      choose_palette();
      declare(chance(10) ? 10 : 4, chance(6) ? 5 : 2);
    }
    palette_ = whole_palette;

    Writer code;
    code.unsigned_number(functions_.size() - kImports);
    for (function_ = kImports; function_ < functions_.size(); ++function_) {
      if (is_small()) choose_palette();
      code.sized(body());
    }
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
  void declare(u32 params_bound, u32 results_bound) {
    const bool shares_results = functions_.size() > kFirstRandom && chance(3);
    FuncType type{some_types(params_bound),
                  shares_results ? type_of(functions_.size() - 1).results : some_types(results_bound)};
    const bool takes_pointer = chance(3);
    if (takes_pointer) type.params.insert(type.params.begin(), address_);
    functions_.push_back({type_index(type), takes_pointer});
  }
  /// A copy, since each new block adds a type.
  [[nodiscard]] FuncType type_of(u32 function) const { return types_[functions_[function].type]; }
  [[nodiscard]] bool is_small() const { return function_ >= first_small_; }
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
    return !suits_meter_ || !shows_bits;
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
  static u32 global_of(ValType type) { return std::ranges::find(kTypes, type) - kTypes.begin(); }

  // Locals are made when they are first needed, so that a small function has few.

  u32 add_local(ValType type) {
    locals_.push_back(type);
    return locals_.size() - 1;
  }
  /// One that may hold any value. The first few are the likeliest.
  u32 local_of(ValType type) {
    std::vector<u32>& locals = variables_[type];
    if (locals.empty() || (is_small() && chance(12))) locals.push_back(add_local(type));
    return locals[below(chance(2) ? locals.size() : std::min<u64>(locals.size(), 3))];
  }
  u32 reserved_local(std::optional<u32>& local, ValType type) {
    if (!local) local = add_local(type);
    return *local;
  }
  /// A local that only ever holds an address.
  u32 some_pointer() { return reserved_local(pointers_[is_small() ? 0 : below(2)], address_); }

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
    if (chance(2)) out_.op(Op::local_tee, some_pointer());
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
    if (is_small() && chance(2)) return void(out_.op(Op::local_get, some_pointer()));
    if (offset < kPageBytes && chance(4)) return edge_address(offset, bytes, depth);
    if (offset < kPageBytes && chance(10)) return last_page_address(offset, bytes);
    if (chance(8)) return number(address_, below((kPages - 1) * kPageBytes - 2000));
    if (chance(2)) return void(out_.op(Op::local_get, some_pointer()));
    masked(address_, chance(4) ? 0x3ffff : 0xffff, depth);
    if (chance(2)) out_.op(Op::local_tee, some_pointer());
  }
  u64 some_offset() {
    // The meter keeps an offset in a double.
    const u32 widest = address_ == kI32 ? 32 : suits_meter_ ? 53 : 64;
    if (chance(400)) return random_() >> (64 - widest + (chance(2) ? 0 : below(widest)));
    if (chance(2)) return 0;
    return below(chance(8) ? kPageBytes - 2000 : 300);
  }

  void plain(Op op, int depth) {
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
  void instruction(Op op, u64 offset) {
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

  void expression(ValType type, int depth) {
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
  Op fitting(const std::vector<Op>& ops) {
    const auto fits = [&](char letter) {
      return letter == 0 || std::ranges::count(palette_, letter_type(letter)) != 0;
    };
    Op op = pick(ops);
    for (int tries = 0; tries < 20; ++tries) {
      if (std::ranges::all_of(info(op).operands, fits) && fits(info(op).result)) break;
      op = pick(ops);
    }
    return op;
  }
  /// More operands at once than there are registers.
  void chain(ValType type, int depth) {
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
  void values(const Types& types, int depth) {
    for (const ValType type : types) expression(type, types.size() > 4 ? std::min(depth, 2) : depth);
  }
  void condition(int depth) {
    if (chance(3)) return masked(kI32, 1 + below(3), depth);
    if (chance(5)) return bit_test(depth);
    const ValType type = some_type();
    const Op first = type == kI64 ? Op::i64_eqz : type == f32 ? Op::f32_eq : type == f64 ? Op::f64_eq : Op::i32_eqz;
    plain(static_cast<Op>(static_cast<u32>(first) + below(type == f32 || type == f64 ? 6 : 11)), depth);
    if (chance(6)) out_.op(Op::i64_extend_i32_u).op(chance(2) ? Op::i32_wrap_i64 : Op::i64_eqz);
    if (chance(4)) out_.op(Op::i32_eqz);
  }
  /// Tests the lowest bit or a mask, in the ways that compilers do.
  void bit_test(int depth) {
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
  void consume(const Types& types) {
    for (std::size_t i = types.size(); i != 0; --i) {
      if (chance(3)) {
        fold(types[i - 1]);
      } else {
        out_.op(Op::local_set, local_of(types[i - 1]));
      }
    }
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
    if (type == f32) out_.op(suits_meter_ ? Op::i32_trunc_sat_f32_s : Op::i32_reinterpret_f32);
    if (type == f64) out_.op(suits_meter_ ? Op::i64_trunc_sat_f64_s : Op::i64_reinterpret_f64);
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
    if (chance(is_small() ? 3 : 8)) call_statement(0);
    statements(depth);
    values(type.results, depth);
    if (chance(5)) leave(depth);
  }
  /// Each loop counts down a local that nothing else writes. The count is shared by all that are at its depth.
  u32 set_rounds() {
    const u32 rounds = reserved_local(rounds_[std::min<u32>(loops_, rounds_.size() - 1)], kI32);
    out_.constant(kI32, {1 + below(4)}).op(Op::local_set, rounds);
    return rounds;
  }
  void block(const Types& results, int depth) {
    const FuncType type{chance(6) ? results : chance(5) ? some_types(4) : Types{}, results};
    const Op op = pick(std::array{Op::block, Op::block, Op::if_, Op::if_, Op::loop});
    const u32 rounds = op == Op::loop ? set_rounds() : kNoRounds;
    values(type.params, depth);
    if (op == Op::if_) condition(depth);
    out_.op(op).signed_number(type_index(type));
    labels_.push_back({op == Op::loop ? type.params : type.results, rounds});
    loops_ += op == Op::loop;
    if (op == Op::loop) {
      consume(type.params);
      statements(depth);
      branch(0, depth);
      values(type.results, depth);
    } else {
      arm(type, depth);
    }
    if (op == Op::if_ && (type.params != type.results || chance(3))) {
      out_.op(Op::else_);
      arm(type, depth);
    }
    loops_ -= op == Op::loop;
    labels_.pop_back();
    out_.op(Op::end);
  }
  void branch(u32 distance, int depth) {
    const Label label = labels_[labels_.size() - 1 - distance];
    values(label.types, depth);
    if (label.rounds == kNoRounds || chance(300)) {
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
    const auto forward = [&](u32 distance) { return labels_[labels_.size() - 1 - distance].rounds == kNoRounds; };
    u32 target = below(labels_.size());
    while (!forward(target)) ++target;
    const Types types = labels_[labels_.size() - 1 - target].types;
    if (const u32 callee = some_callee();
        callee != 0 && type_of(callee).results == labels_[0].types && chance(is_small() ? 6 : 2)) {
      return call(callee, true, depth);
    }
    values(types, depth);
    if (target == labels_.size() - 1 && chance(2)) return void(out_.op(Op::return_));
    if (chance(2)) return void(chance(200) ? out_.op(Op::unreachable) : out_.op(Op::br, target));
    masked(kI32, 7, depth);
    const u32 count = below(9);
    out_.op(Op::br_table, count);
    for (u32 i = 0; i <= count; ++i) {
      const u32 other = below(labels_.size());
      out_.unsigned_number(forward(other) && labels_[labels_.size() - 1 - other].types == types ? other : target);
    }
  }
  /// Zero for none. It comes later than the caller, so that the program ends.
  u32 some_callee() {
    if (chance(2000)) return function_;
    const u32 first = chance(6) ? function_ + 1 : std::max(function_ + 1, first_small_);
    if (first == functions_.size()) return 0;
    // Neighbours make long chains of calls.
    return is_small() && chance(2) ? first : first + below(functions_.size() - first);
  }
  void call(u32 callee, bool is_tail, int depth) {
    Types params = type_of(callee).params;
    if (functions_[callee].takes_pointer) {
      params.erase(params.begin());
      if (chance(3)) {
        edge_address(0, kReach, 0);
      } else {
        out_.op(Op::local_get, some_pointer());
      }
    }
    for (const ValType type : params) argument(type, params.size() > 4 ? std::min(depth, 2) : depth);
    if (!chance(callee >= first_small_ ? 10 : 2)) return void(out_.op(is_tail ? Op::return_call : Op::call, callee));
    number(kI32, chance(100) ? below(kTableEntries + 4) : callee);
    out_.op(is_tail ? Op::return_call_indirect : Op::call_indirect, functions_[callee].type).byte(0);
  }
  /// Often a constant or a local, and sometimes a local that changes before the call.
  void argument(ValType type, int depth) {
    if (!chance(8)) return expression(type, chance(2) ? 0 : depth);
    const u32 local = local_of(type);
    out_.op(Op::local_get, local);
    expression(type, 0);
    out_.op(Op::local_set, local);
  }
  /// Makes a value by a call, if it finds a callee whose first result has the type.
  bool call_for(ValType type, int depth) {
    for (int tries = 0; tries < 3; ++tries) {
      const u32 callee = some_callee();
      const Types results = type_of(callee).results;
      if (callee == 0 || results.empty() || results[0] != type) continue;
      call(callee, false, depth);
      consume({results.begin() + 1, results.end()});
      return true;
    }
    return false;
  }
  void call_and_consume(u32 callee, int depth) {
    call(callee, false, depth);
    consume(type_of(callee).results);
  }
  void call_statement(int depth) {
    const u32 callee = some_callee();
    if (callee == 0 || chance(8)) return read_counter();
    call_and_consume(callee, depth);
  }

  void statement(int depth) {
    const ValType type = some_type();
    switch (depth <= 0 || --budget_ < 0 ? 0 : below(30)) {
      case 0 ... 4: expression(type, depth); return void(out_.op(Op::local_set, local_of(type)));
      case 5 ... 7: return plain(fitting(by_result_[unknown]), depth - 1);
      case 8 ... 11: {
        const Types results = chance(3) ? some_types(4) : Types{};
        block(results, depth - 1);
        return consume(results);
      }
      case 12 ... 14: return branch(below(labels_.size() - (labels_.size() > 1 && !chance(8) ? 1 : 0)), depth - 1);
      case 15: expression(type, depth); return fold(type);
      case 16: expression(type, depth); return void(out_.op(Op::global_set, global_of(type)));
      case 17: return read_counter();
      case 18 ... 20: return call_statement(depth - 1);
      case 21: return read_then_write(depth - 1);
      case 22 ... 23: return bulk(depth - 1);
      default: return idiom(depth - 1);
    }
  }
  void read_counter() {
    out_.constant(kI32, {below(2)}).op(Op::call, kCounter);
    fold(kI64);
  }
  /// A load and a later store near one address. The counter in between shows when each of their charges fell.
  void read_then_write(int depth) {
    const u32 pointer = some_pointer();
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
    for (u32 count = below(is_small() ? 3 : 5); count != 0; --count) statement(depth);
  }

  // Shapes that compilers give, and that the JIT treats specially. Chance alone would seldom make them.

  void idiom(int depth) {
    budget_ -= 3;
    switch (below(11)) {
      case 0 ... 1: return fallback(depth);
      case 2: return assertion();
      case 3: return early_exit(depth);
      case 4: return loop_of_calls();
      case 5: return recursion();
      case 6 ... 7: return run_of_accesses();
      case 8 ... 9: return short_bulk();
      default: return division();
    }
  }
  void open(Op op, const Types& results = {}, u32 rounds = kNoRounds) {
    out_.op(op).signed_number(type_index({{}, results}));
    labels_.push_back({op == Op::loop ? Types{} : results, rounds});
  }
  void close() {
    labels_.pop_back();
    out_.op(Op::end);
  }
  /// An `if` that calls in only one arm, which may then branch away.
  void fallback(int depth) {
    const Types results = some_types(3);
    const bool calls_first = chance(2);
    const auto write_arm = [&](bool calls) {
      if (calls) call_statement(0);
      if (chance(3)) branch(below(labels_.size()), 0);
      if (chance(3)) statement(std::min(depth, 2));
      values(results, 0);
      if (chance(5)) leave(0);
    };
    condition(1);
    open(Op::if_, results);
    write_arm(calls_first);
    if (!calls_first || !results.empty() || chance(2)) {
      out_.op(Op::else_);
      write_arm(!calls_first);
    }
    close();
    consume(results);
  }
  /// A test that seldom fails, and then traps.
  void assertion() {
    const u32 shape = below(3);
    if (shape == 0) open(Op::block);
    masked(kI32, 0xff, 1);
    out_.constant(kI32, {chance(20) ? 0U : 0x5aU}).op(shape == 1 ? Op::i32_eq : Op::i32_ne);
    if (shape == 0) {
      out_.op(Op::br_if, 0);
    } else {
      open(Op::if_);
    }
    if (shape == 2) {
      statement(1);
      out_.op(Op::else_);
    }
    if (const u32 callee = some_callee(); callee != 0 && chance(2)) call(callee, false, 0);
    out_.op(Op::unreachable);
    close();
  }
  void early_exit(int depth) {
    condition(1);
    open(Op::if_);
    if (chance(2)) statement(std::min(depth, 2));
    values(labels_[0].types, 1);
    out_.op(Op::return_);
    close();
  }
  /// Its locals are worth keeping in registers across the calls.
  void loop_of_calls() {
    open(Op::loop, {}, set_rounds());
    ++loops_;
    for (u32 count = 1 + below(is_small() ? 2 : 10); count != 0; --count) {
      if (chance(3)) call_statement(0);
      const ValType type = chance(2) ? kI32 : kI64;
      const u32 local = local_of(type);
      out_.op(Op::local_get, local);
      expression(type, 0);
      out_.op(type == kI32 ? Op::i32_add : Op::i64_add).op(Op::local_set, local);
    }
    branch(0, 0);
    --loops_;
    close();
  }
  /// Calls this function or an earlier one, as long as the program has such calls left.
  void recursion() {
    out_.op(Op::global_get, kRecursions);
    open(Op::if_);
    out_.op(Op::global_get, kRecursions).constant(kI32, {1}).op(Op::i32_sub).op(Op::global_set, kRecursions);
    call_and_consume(std::max<u32>(function_ - below(3), kFirstRandom), 0);
    close();
  }
  void division() {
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
  u64 some_divisor(ValType type) {
    const u64 bits = chance(3) ? some_bits(type) : chance(2) ? (u64{1} << below(34)) + below(3) - 1 : below(1000);
    return std::max<u64>(type == kI32 ? static_cast<u32>(bits) : bits, 1);
  }
  /// A number that the compiler cannot know.
  void hidden_number(ValType type, u64 value) {
    number(type, value);
    out_.op(Op::global_set, global_of(type)).op(Op::global_get, global_of(type));
  }
  /// Sets the pointer to the start of `bytes` that lie across the edge of a page, or at the memory's end.
  void aim(u32 pointer, u64 bytes) {
    if (chance(5)) {
      last_page_address(0, bytes);
    } else if (chance(2)) {
      edge_address(0, bytes, 0);
    } else {
      hidden_number(address_, (1 + below(kPages - 1)) * kPageBytes - bytes_before_edge(bytes));
    }
    out_.op(Op::local_set, pointer);
  }
  void pointer_plus(u32 pointer, u64 distance) {
    out_.op(Op::local_get, pointer);
    if (distance == 0) return;
    const bool subtracts = chance(8);
    number(address_, subtracts ? 0 - distance : distance);
    on_addresses(subtracts ? Op::i32_sub : Op::i32_add, subtracts ? Op::i64_sub : Op::i64_add);
  }
  /// Reaches `distance` past the pointer, by an offset, a sum or both. The sum is at least `least_added`.
  void access_through(u32 pointer, u64 distance, u64 least_added) {
    const Op op = fitting(accesses_);
    const u64 offset = chance(2) ? distance : chance(2) ? 0 : below(distance + 1);
    pointer_plus(pointer, least_added + distance - offset);
    if (info(op).operand_count == 2) expression(letter_type(info(op).operands[1]), 0);
    instruction(op, offset);
    if (info(op).result != 0) fold(letter_type(info(op).result));
  }
  /// Accesses through one local, as to the fields of a structure. Some are skipped, so no page may be charged early.
  void run_of_accesses() {
    const u32 pointer = reserved_local(run_pointer_, address_);
    const u64 reach = 1 + below(chance(2) ? 64 : kReach);
    // The pointer itself may be off, even beneath address 0, so that only a sum which wraps is in bounds.
    const u64 bias = chance(4) ? u64{below(600)} - 300 : 0;
    if (bias != 0 && bias < 300 && chance(2)) {
      hidden_number(address_, below(bias));
      out_.op(Op::local_set, pointer);
    } else {
      aim(pointer, reach + (chance(4) ? 7 : 15));
    }
    if (bias != 0) {
      pointer_plus(pointer, 0 - bias);
      out_.op(Op::local_set, pointer);
    }
    for (u32 count = 2 + below(is_small() ? 2 : 6); count != 0; --count) {
      const bool is_conditional = chance(4);
      if (is_conditional) {
        condition(0);
        open(Op::if_);
      }
      access_through(pointer, chance(4) ? reach - 1 : below(reach), chance(200) ? 0 : bias);
      if (chance(12)) aim_again(pointer, reach, bias);
      if (is_conditional) close();
      if (chance(6)) call_statement(0);
    }
  }
  void aim_again(u32 pointer, u64 reach, u64 bias) {
    aim(pointer, reach + 15);
    pointer_plus(pointer, 0 - bias);
    out_.op(Op::local_set, pointer);
  }
  /// A short copy whose ranges overlap either way, or a short fill.
  void short_bulk() {
    constexpr std::array<u64, 16> kLengths{0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 128, 129, 256, 257};
    const u32 pointer = reserved_local(run_pointer_, address_);
    const u64 length = chance(2) ? pick(kLengths) : below(chance(2) ? 40 : 270);
    const bool copies = !chance(3);
    const u64 gap = copies ? below(chance(2) ? 18 : length + 20) : 0;
    aim(pointer, length + gap);
    // The first time opens the pages, so only the second can take the fast path.
    for (u32 count = 1 + below(2); count != 0; --count) {
      if (length >= 8 && chance(2)) {
        out_.op(Op::local_get, pointer).constant(kI64, {random_()});
        instruction(Op::i64_store, below(length - 7));
      }
      const bool is_upwards = chance(2);
      pointer_plus(pointer, is_upwards ? gap : 0);
      if (copies) {
        pointer_plus(pointer, is_upwards ? 0 : gap);
      } else {
        expression(kI32, 0);
      }
      if (chance(2)) {
        number(address_, length);
      } else {
        hidden_number(address_, length);
      }
      out_.op(copies ? Op::memory_copy : Op::memory_fill, 0);
      if (copies) out_.byte(0);
    }
  }

  // Functions.

  /// One program in ten first uses up nearly all of the stack, so that it overflows in some call or just fits. The
  /// reference meter has another stack, so its programs do not.
  void write_run() {
    if (!suits_meter_ && chance(10)) {
      const u32 room = 100 + below(chance(2) ? 600 : 3000);
      locals_.resize((kDescentBytes - room) / 8, kI64);
      descends_ = true;
      out_.constant(kI32, {vm::limits::kStackBytes / kDescentBytes - 2}).op(Op::call, kDescend);
    } else {
      out_.op(Op::call, kCallAll);
    }
    out_.constant(address_, {}).op(Op::global_get, kChecksum).op(Op::i64_store, 0).byte(0);
    out_.constant(address_, {}).constant(address_, {8}).op(Op::call, kAppend).op(Op::call, kReply);
  }
  void write_descend() {
    if (!descends_) return;
    // A frame has two words of its own, and this one has two operands.
    locals_.resize(kDescentBytes / 8 - 4, kI64);
    out_.op(Op::local_get, 0).op(Op::if_, Writer::kEmptyBlock);
    out_.op(Op::local_get, 0).constant(kI32, {1}).op(Op::i32_sub).op(Op::call, kDescend);
    out_.op(Op::else_).op(Op::call, kCallAll).op(Op::end);
  }
  /// The last functions come first, since they need the least of the stack.
  void write_call_all() {
    for (u32 callee = functions_.size() - 1; callee >= kFirstRandom; --callee) {
      if (callee >= first_small_ && chance(2)) continue;
      call(callee, false, 0);
      const Types results = type_of(callee).results;
      for (std::size_t i = results.size(); i != 0; --i) fold(results[i - 1]);
    }
  }
  void write_large() {
    for (const ValType type : some_types(chance(8) ? 120 : chance(2) ? 30 : 6)) {
      const u32 local = add_local(type);
      variables_[type].push_back(local);
      if (chance(2)) out_.constant(type, some_value(type)).op(Op::local_set, local);
    }
    budget_ = 20 + static_cast<int>(below(200));
    while (budget_ > 0) statement(2 + static_cast<int>(below(5)));
    for (u32 local = 0, one_in = 1 + below(3); local < locals_.size(); ++local) {
      if (!chance(one_in)) continue;
      out_.op(Op::local_get, local);
      fold(locals_[local]);
    }
    values(labels_[0].types, 1);
  }
  void write_small() {
    budget_ = 3 + static_cast<int>(below(12));
    for (u32 count = below(3); count != 0; --count) {
      switch (below(5)) {
        case 0: call_statement(0); break;
        case 1: fallback(1); break;
        case 2: idiom(1); break;
        default: statement(2);
      }
    }
    values(labels_[0].types, static_cast<int>(below(3)));
  }

  Bytes body() {
    const FuncType type = type_of(function_);
    const bool takes_pointer = functions_[function_].takes_pointer;
    out_ = {};
    locals_ = type.params;
    variables_.clear();
    for (u32 local = takes_pointer ? 1 : 0; local < locals_.size(); ++local)
      variables_[locals_[local]].push_back(local);
    pointers_ = {};
    if (takes_pointer) pointers_[0] = 0;
    run_pointer_.reset();
    rounds_ = {};
    labels_ = {{type.results}};
    if (function_ == kRun) {
      write_run();
    } else if (function_ == kDescend) {
      write_descend();
    } else if (function_ == kCallAll) {
      write_call_all();
    } else if (is_small()) {
      write_small();
    } else {
      write_large();
    }

    Writer whole;
    whole.unsigned_number(locals_.size() - type.params.size());
    for (u32 local = type.params.size(); local < locals_.size(); ++local) whole.byte(1).type(locals_[local]);
    return whole.raw(out_.bytes).op(Op::end).bytes;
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
            [&](Writer& w, u32 i) { w.name("ic0").name(kNames[i]).byte(0).unsigned_number(functions_[i].type); });
    section(SectionId::function, functions_.size() - kImports,
            [&](Writer& w, u32 i) { w.unsigned_number(functions_[kImports + i].type); });
    section(SectionId::table, 1, [&](Writer& w, u32) { w.type(funcref).byte(0).byte(kTableEntries); });
    section(SectionId::memory, 1,
            [&](Writer& w, u32) { w.byte(address_ == kI64 ? 5 : 1).byte(kPages).byte(kMostPages); });
    section(SectionId::global, kRecursions + 1, [&](Writer& w, u32 i) {
      const ValType type = i == kRecursions ? kI32 : i == kChecksum ? kI64 : kTypes[i];
      w.type(type).byte(1).constant(type, i == kRecursions ? vm::Value{below(6)} : some_value(type)).op(Op::end);
    });
    section(SectionId::exports, 1, [&](Writer& w, u32) { w.name("canister_update run").byte(0).byte(kRun); });
    section(SectionId::element, 1, [&](Writer& w, u32) {
      w.byte(0).constant(kI32, {kFirstRandom}).op(Op::end).unsigned_number(functions_.size() - kFirstRandom);
      for (u32 function = kFirstRandom; function < functions_.size(); ++function) w.unsigned_number(function);
    });
    file.section(SectionId::code, code.bytes);
    Bytes noise(2 * kReach);
    for (u8& byte : noise) byte = random_();
    section(SectionId::data, kPages + 1, [&](Writer& w, u32 edge) {
      const u64 first = edge == 0 ? 0 : edge * kPageBytes - kReach;
      const u64 bytes = edge == 0 || edge == kPages ? kReach : 2 * kReach;
      w.byte(0).constant(address_, {first}).op(Op::end).sized(ByteView(noise).first(bytes));
    });
    return file.bytes;
  }

  static constexpr u32 kNoRounds = ~0U;
  struct Label {
    Types types;
    /// The local that a loop counts down.
    u32 rounds = kNoRounds;
  };
  struct Signature {
    u32 type = 0;
    /// Whether its first parameter is an address.
    bool takes_pointer = false;
  };

  std::mt19937_64 random_;
  bool suits_meter_;
  ValType address_{};
  Types palette_;
  std::map<ValType, std::vector<Op>> by_result_;
  std::vector<Op> accesses_;
  std::vector<FuncType> types_;
  std::vector<Signature> functions_;
  u32 first_small_ = 0;
  bool descends_ = false;

  u32 function_ = 0;
  Writer out_;
  Types locals_;
  std::map<ValType, std::vector<u32>> variables_;
  std::array<std::optional<u32>, 2> pointers_;
  /// Unlike those two, it is not always in bounds.
  std::optional<u32> run_pointer_;
  std::array<std::optional<u32>, 4> rounds_;
  std::vector<Label> labels_;
  u32 loops_ = 0;
  int budget_ = 0;
};

}  // namespace

Bytes generate_program(u64 seed, bool suits_meter) { return Generator(seed, suits_meter).module(); }

}  // namespace tally::test
