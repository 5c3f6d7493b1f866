// Validates one function after another. Engines use it through BodyDecoder and `validate_functions`.
#pragma once

#include <string>

#include "vm/body/body.hpp"
#include "vm/module/reader.hpp"

namespace tally::vm {

class Validator {
 public:
  Validator(const Module& module, const CostModel& costs, const BodyRules* rules, bool with_offsets);

  const Body& decode(u32 function);
  /// Makes the same checks, and records nothing.
  void check(u32 function);

  /// How many values the functions so far have declared or moved, as `limits::kValueMoves` counts them.
  [[nodiscard]] u64 moves() const { return move_limit(module_) - moves_left_; }
  /// The instructions in all the functions that it has seen, reachable or not.
  [[nodiscard]] u64 instructions() const { return instructions_; }
  /// The most that `moves` may come to over a whole module.
  static u64 move_limit(const Module& module);

 private:
  /// An opcode's row, with this module's address type and this cost model's price filled in.
  struct Facts {
    std::array<ValType, 3> operands{};
    ValType result = ValType::unknown;
    u8 operand_count = 0;
    u8 complexity = 0;
    u16 price = 0;
  };

  /// The specification's control frame: a block that is open.
  struct Frame {
    static constexpr u32 kUnreached = ~0U;

    const FuncType* type;
    /// `block`, `loop`, `if_` or `else_`.
    Op op;
    /// Whether the stack yields operands of any type, as it does after an unconditional branch.
    bool polymorphic;
    u32 height;
    /// Its number in the Body, or kUnreached if it opens in code that cannot run.
    u32 block;

    [[nodiscard]] std::span<const ValType> label_types() const { return op == Op::loop ? type->params : type->results; }
  };

  template <bool kRecords>
  void walk(u32 function);
  void locals();
  Op opcode();
  void instruction(Op op);

  void open(Op op);
  void close_arm();
  void else_arm();
  void end();
  Frame& label();
  u32 branch_to(const Frame& target);
  void branch_table();
  void call(Op op);
  void mark_unreachable();

  void select(Op op);
  void variable(Op op);
  void access(Op op);
  void bulk(Op op);
  void vector(Op op);
  void apply_signature(Instr instr);

  const FuncType& block_type();
  void require_memory() const;
  void memory_index();
  u8 lane_index(u32 lanes);

  void push(ValType type);
  void push(std::span<const ValType> types);
  ValType pop();
  void pop(ValType expected);
  void pop(std::span<const ValType> types);
  void count_moves(u64 values);

  void emit(const Instr& instr);
  void start_segment(u64 price, bool tested);
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_mismatch(ValType expected, ValType found) const;

  const Module& module_;
  const CostModel& costs_;
  const BodyRules* rules_;
  bool with_offsets_;
  std::array<Facts, kOpCount> facts_;
  /// The types of blocks with no result or one, by the byte that stands for them.
  std::array<FuncType, 0x80> short_types_;
  /// The type of block 0: the results of the function.
  FuncType function_block_;
  u64 moves_left_;
  u64 instructions_ = 0;
  /// A function's values count against the module's limit only the first time that it is decoded. Validation goes
  /// through the functions in order, so any function before this one is being decoded again.
  u32 next_function_ = 0;
  bool is_decoding_again_ = false;

  Reader in_;
  /// Where the current instruction starts, and which it is.
  const u8* place_ = nullptr;
  Op op_ = Op::nop;
  Body body_;
  std::vector<ValType> operands_;
  std::vector<ValType> scratch_;
  std::vector<Frame> frames_;
  /// The innermost frame's height.
  u32 floor_ = 0;
  bool reachable_ = true;
  /// The position in the code of the current segment's charge, until something ends the segment.
  std::optional<u32> charge_;
};

}  // namespace tally::vm
