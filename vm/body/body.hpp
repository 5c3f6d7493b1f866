// A function body, validated and priced: every engine compiles from it, so that they cannot disagree on a count.
#pragma once

#include <array>
#include <cassert>
#include <span>
#include <vector>

#include "vm/body/watched.hpp"
#include "vm/metering/cost_model.hpp"
#include "vm/module/module.hpp"
#include "vm/module/opcodes.hpp"

namespace tally::vm {

/// What an Op::probe tells the profile's CallTree or, for the last three, a fuzzer's Feedback.
enum class ProbeKind : u8 {
  /// Adds one to a count of the current node.
  segment,
  /// Adds the top operand to one, and leaves the operand.
  length,
  /// The same, but subtracts it.
  deduction,
  /// Says where the call that follows is in the module's bytes.
  call_site,
  /// Copies the top operand to one of the cursor's reported values, and leaves the operand.
  reported_value,
  /// Says that one of the allocator's functions, or the evaluator, has noted all its values.
  reported_call,
  /// Adds one to the visits of a slot.
  visit,
  /// Notes the two operands of the instruction that follows, and leaves them.
  comparison,
  /// Notes the memory that the function's three parameters describe.
  strings,
};

/// One instruction with its immediates.
///
/// | op                            | index                  | value                      | type          |
/// |-------------------------------|------------------------|----------------------------|---------------|
/// | charge                        |                        | price                      |               |
/// | probe                         | number, or call's site | a call's number            | the operand's |
/// | block, loop, if, else, end    | its block              |                            |               |
/// | br, br_if, return             | the target block       |                            |               |
/// | br_table                      | first of `targets`     | how many; the default last |               |
/// | call, return_call, ref.func   | function               |                            |               |
/// | call_indirect, return_call_*  | canonical type         | table                      |               |
/// | local.*, global.*             | local or global        |                            | its type      |
/// | drop, select, ref.null        |                        |                            | the operand's |
/// | scalar constants              |                        | bits, zero-extended        |               |
/// | v128.const, i8x16.shuffle     | one of `vectors`       |                            |               |
/// | loads and stores              |                        | offset                     |               |
/// | table.copy                    | destination table      | source table               |               |
/// | table.init                    | table                  | segment                    |               |
/// | other table instructions      | table                  |                            |               |
/// | memory.init, *.drop           |                        | segment                    |               |
///
/// An instruction with a signature in the opcode table has its result's type in `type`.
struct Instr {
  Op op;
  ValType type = ValType::unknown;
  /// A vector instruction's lane. A charge and a probe keep their one small fact here, so that an Instr fits 16 bytes.
  u8 lane = 0;
  u32 index = 0;
  u64 value = 0;

  /// For a charge: whether the counter is tested after it.
  [[nodiscard]] bool is_tested() const {
    assert(op == Op::charge);
    return lane != 0;
  }
  [[nodiscard]] ProbeKind probe_kind() const {
    assert(op == Op::probe);
    return static_cast<ProbeKind>(lane);
  }
};

/// Block 0 is the function itself: it has no opening instruction and no parameters.
struct Block {
  /// `block`, `loop` or `if_`.
  Op op = Op::block;
  /// Whether a branch names it.
  bool is_target = false;
  /// Whether anything reaches the code after its `end`.
  bool continues = false;
  /// Operands beneath its parameters.
  u32 height = 0;
  /// Positions in `code` of its opening instruction, its `else` (0 if it has none) and its `end`.
  u32 start = 0;
  u32 else_at = 0;
  u32 end = 0;
  const FuncType* type = nullptr;

  /// What a branch to it carries.
  [[nodiscard]] std::span<const ValType> label_types() const { return op == Op::loop ? type->params : type->results; }
};

/// `code` leaves out `nop` and all that cannot be reached, apart from the `else` and `end` of blocks that were entered.
/// `select_typed` becomes `select`. A `charge` debits its segment's price; one that is tested (the first instruction
/// of the function and of each loop) then calls for `Execution::end_slice` if the counter is below zero.
struct Body {
  /// What a frame has besides its slots: a return address, and the caller's node in a profile.
  static constexpr u32 kFrameHeaderBytes = 16;

  u32 function = 0;
  /// Parameters first.
  std::vector<ValType> locals;
  std::vector<Instr> code;
  /// If asked for: where each of `code` starts in the module's bytes. A charge has the offset of what follows it.
  std::vector<u32> offsets;
  std::vector<Block> blocks;
  std::vector<u32> targets;
  std::vector<Value> vectors;
  u32 max_operands = 0;
  /// How many of its probes have a count.
  u32 probes = 0;
  /// Whether any local or operand is a v128.
  bool has_vectors = false;

  [[nodiscard]] u32 slot_bytes() const { return has_vectors ? 16 : 8; }
  /// Whether the block's last instruction may go on to its `end`.
  [[nodiscard]] bool runs_into_end(const Block& block) const;

  /// Every engine overflows the stack when the frames' sizes sum to more than `limits::kStackBytes`: on entry, before
  /// the first charge, and without the new frame in the backtrace. A tail call gives up its frame first.
  [[nodiscard]] u32 frame_bytes() const {
    return kFrameHeaderBytes + slot_bytes() * (static_cast<u32>(locals.size()) + max_operands);
  }
};

/// What an embedder asks of each function beyond validity. Unreachable code counts.
struct BodyRules {
  static constexpr u8 kRefused = 0xff;

  /// By opcode: what it adds to the function's complexity, or kRefused.
  std::array<u8, kOpCount> complexity{};
  u64 max_complexity = ~u64{0};
  u64 max_instructions = ~u64{0};
};

/// What a Body has beyond its instructions and charges. `probes` are a profile's, and `visits` and `comparisons` are a
/// fuzzer's. All three come with offsets.
enum class BodyExtras : u8 { none, offsets, probes, visits, comparisons };

class Validator;

/// Validates and prices a module's functions one at a time.
class BodyDecoder {
 public:
  /// `rules` may be null. What is `watched` gets probes that report it.
  BodyDecoder(const Module& module, const CostModel& costs, const BodyRules* rules,
              BodyExtras extras = BodyExtras::none, Watched watched = {});
  ~BodyDecoder();

  /// The result is overwritten by the next call; its blocks' types last as long as the decoder and the module.
  /// Throws Error with the cause, the function and the byte offset.
  const Body& decode(u32 function);

 private:
  bool add_extras(const Body& body);

  std::unique_ptr<Validator> validator_;
  const Module& module_;
  const CostModel& costs_;
  BodyExtras extras_;
  Watched watched_;
  Body probed_;
};

}  // namespace tally::vm
