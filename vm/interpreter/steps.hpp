// The interpreter's own code: what the translator writes and the machine runs.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "vm/body/body.hpp"
#include "vm/interpreter/step_table.hpp"

namespace tally::vm {
struct CompileOptions;
}

namespace tally::vm::interpreter {

/// Each local and each operand has a slot of this size in its function's frame.
inline constexpr u32 kSlotBytes = sizeof(Value);
inline constexpr u32 kNoSlot = ~0U;

/// Operands and results are slots, given in bytes from the start of the frame.
struct Step {
  const void* handler = nullptr;
  /// The first operand.
  u32 a = 0;
  /// The result's slot, a store's offset, or a branch's distance in bytes.
  i32 to = 0;
  /// The second operand.
  u32 b = 0;
  /// What a branch debits if it is taken, and a call or a return always.
  i32 charge = 0;

  /// A step that computes debits nothing, so it can keep a third operand, a slot or a lane, where others have `charge`.
  [[nodiscard]] u32 third() const { return charge; }
  void set_third(u32 operand) { charge = static_cast<i32>(operand); }
  /// Puts an immediate of 64 bits in `b` and `charge`, where a handler reads it with one load.
  void set_wide(u64 value) {
    b = static_cast<u32>(value);
    charge = static_cast<i32>(value >> 32);
  }
};

/// A step that computes leaves its result in its slot and also in an accumulator, from which a later step can have it
/// without waiting for memory. There is an accumulator for each bank. References count as integers.
enum Bank : u8 { integers, floats, doubles, vectors, kBanks };

/// The bank for a letter in the opcode table's signatures.
constexpr Bank bank_of(char letter) {
  return letter == 'f' ? floats : letter == 'd' ? doubles : letter == 'v' ? vectors : integers;
}

/// Where the first and the second operand are: in a slot, in their bank's accumulator, or in the step. An operand in an
/// accumulator still has its slot named. A load's offset and a lane count as an immediate second operand.
enum Form : u8 { slot_slot, acc_slot, slot_acc, slot_imm, acc_imm };

// clang-format off
enum class Kind : u16 {
#define TALLY_STEP(name, ...) name,
  TALLY_STEPS
#undef TALLY_STEP
  /// The sixteen bytes that follow some steps, or the head of a function.
  data,
};
// clang-format on

/// `first` is the instruction's kind in the form `slot_slot`.
constexpr Kind in_form(Kind first, Form form) { return static_cast<Kind>(static_cast<u16>(first) + form); }

/// The handler that runs a step of this kind and, if it can, the one of kind `next` that follows it.
const void* handler_of(Kind kind, Kind next);

/// A load or store with a larger offset takes two steps.
inline constexpr u64 kMostOffset = 1 << 24;

/// What only the slow paths need to know of a step.
struct StepFacts {
  /// What is charged by then and not debited yet; a trap settles it.
  i32 pending = 0;
  Kind kind = Kind::data;
  /// How many bytes a load or store touches.
  u8 access_bytes = 0;
};

/// Where in the module the steps came from. Few ask, so a function is translated again for the first that does.
class StepOffsets {
 public:
  /// `step` counts from the function's head. Any thread may ask.
  u32 find(const Module& module, const CompileOptions& options, u32 function, u32 step);

 private:
  std::mutex mutex_;
  std::unordered_map<u32, std::vector<u32>> by_function_;
};

/// A module's steps. The first is where the outermost function returns to. Each function starts with its head, a step
/// that is not run: `to` is its frame's nominal size, and `charge` is its first segment's price.
struct ThreadedCode {
  std::vector<Step> steps;
  /// One for each step.
  std::vector<StepFacts> facts;
  /// For each function that the module defines, the position of its head.
  std::vector<u32> starts;
  /// Body::probes of each, if the code is profiled.
  std::vector<u32> probes;
  std::unique_ptr<StepOffsets> offsets = std::make_unique<StepOffsets>();
};

ThreadedCode translate(const Module& module, const CompileOptions& options);

}  // namespace tally::vm::interpreter
