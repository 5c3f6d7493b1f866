// Writes one random program, instruction by instruction. tests/vm/generated/programs.hpp is what tests use.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <random>

#include "vm/module/writer.hpp"

namespace tally::test::generation {

using vm::FuncType;
using vm::Op;
using vm::ValType;
using vm::Writer;
using enum ValType;
using Types = std::vector<ValType>;

inline constexpr std::array kTypes{ValType::i32, ValType::i64, f32, f64, v128};
inline constexpr ValType kI32 = ValType::i32;
inline constexpr ValType kI64 = ValType::i64;
/// The imports, the functions that every program has, and then the random ones: first the large, then the small.
enum Function : u32 { kCounter, kAppend, kReply, kRun, kDescend, kCallAll, kFirstRandom };
inline constexpr u32 kImports = kRun;
inline constexpr u32 kTableEntries = 24;
/// After one global of each type come the checksum, and the number of recursive calls that may still be made.
inline constexpr u32 kChecksum = kTypes.size();
inline constexpr u32 kRecursions = kChecksum + 1;
/// Only a page's first use is charged, so a program needs many pages to have many such moments.
inline constexpr u32 kPages = 8;
inline constexpr u32 kMostPages = kPages + 3;
inline constexpr u64 kPageBytes = 65536;
/// The unit of the undo log.
inline constexpr u64 kChunkBytes = 256;
/// How far a run of accesses goes from its pointer. The memory starts with random bytes this near to each page's edge.
inline constexpr u64 kReach = 640;
/// The size of the frames that use up the stack.
inline constexpr u32 kDescentBytes = 8192;

/// A `depth` is how many more levels may nest. Locals are made when they are first needed, so a small function has few.
class Generator {
 public:
  Generator(u64 seed, bool suits_meter);
  Bytes module();

 private:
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

  u32 below(u64 bound) { return random_() % bound; }
  bool chance(u32 one_in) { return below(one_in) == 0; }
  template <typename List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }
  ValType some_type() { return pick(palette_); }
  /// A copy, since each new block adds a type.
  [[nodiscard]] FuncType type_of(u32 function) const { return types_[functions_[function].type]; }
  [[nodiscard]] bool is_small() const { return function_ >= first_small_; }
  void number(ValType type, u64 value) { out_.constant(type, {type == kI32 ? static_cast<u32>(value) : value}); }
  static u32 global_of(ValType type) { return std::ranges::find(kTypes, type) - kTypes.begin(); }
  /// A local that only ever holds an address.
  u32 some_pointer() { return reserved_local(pointers_[is_small() ? 0 : below(2)], address_); }
  void on_addresses(Op narrow, Op wide) { out_.op(address_ == kI32 ? narrow : wide); }

  // generator.cpp
  Types some_types(u32 bound);
  u32 type_index(const FuncType& type);
  void declare(u32 params_bound, u32 results_bound);
  [[nodiscard]] ValType letter_type(char letter) const;
  [[nodiscard]] bool is_plain(Op op) const;
  void write_run();
  void write_descend();
  void write_call_all();
  void write_large();
  void write_small();
  Bytes body();
  Bytes assemble(const Writer& code);

  // expressions.cpp
  u64 some_bits(ValType type);
  vm::Value some_value(ValType type);
  u64 some_divisor(ValType type);
  void hidden_number(ValType type, u64 value);
  u32 add_local(ValType type);
  u32 local_of(ValType type);
  u32 reserved_local(std::optional<u32>& local, ValType type);
  void masked(ValType type, u64 mask, int depth);
  void plain(Op op, int depth);
  void instruction(Op op, u64 offset);
  void expression(ValType type, int depth);
  Op fitting(const std::vector<Op>& ops);
  void chain(ValType type, int depth);
  void values(const Types& types, int depth);
  void condition(int depth);
  void bit_test(int depth);
  void consume(const Types& types);
  void fold(ValType type);
  void division();

  // control.cpp
  void arm(const FuncType& type, int depth);
  u32 set_rounds();
  void block(const Types& results, int depth);
  void branch(u32 distance, int depth);
  void leave(int depth);
  u32 some_callee();
  void call(u32 callee, bool is_tail, int depth);
  void argument(ValType type, int depth);
  bool call_for(ValType type, int depth);
  void call_and_consume(u32 callee, int depth);
  void call_statement(int depth);
  void statement(int depth);
  void statements(int depth);
  void read_counter();
  void idiom(int depth);
  void open(Op op, const Types& results = {}, u32 rounds = kNoRounds);
  void close();
  void open_loop();
  void close_loop();
  void fallback(int depth);
  void assertion();
  void early_exit(int depth);
  void loop_of_calls();
  void sum_of_floats(int depth);
  void temporaries(int depth);
  void recursion();

  // accesses.cpp
  void before_end_of_pages(u64 back);
  u64 bytes_before_edge(u64 bytes);
  void edge_address(u64 offset, u64 bytes, int depth);
  void last_page_address(u64 offset, u64 bytes);
  void address(u64 offset, u64 bytes, int depth);
  u64 some_offset();
  void read_then_write(int depth);
  bool must_stay_in_bounds(bool copies) const;
  void bulk(int depth);
  void aim(u32 pointer, u64 bytes, bool stays_in_bounds = false);
  void aim_again(u32 pointer, u64 reach, u64 bias);
  void pointer_plus(u32 pointer, u64 distance);
  void step(u32 pointer);
  void access_through(u32 pointer, u64 distance, u64 least_added);
  void run_of_accesses();
  void short_bulk();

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
  /// A deque, since a label's types are read while inner labels come and go.
  std::deque<Label> labels_;
  u32 loops_ = 0;
  int budget_ = 0;
};

}  // namespace tally::test::generation
