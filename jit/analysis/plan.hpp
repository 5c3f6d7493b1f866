// A function as it is compiled: its body with small callees copied into it, and what is known of its arms and calls.
#pragma once

#include <vector>

#include "jit/analysis/optimisations.hpp"
#include "jit/analysis/summaries.hpp"

namespace tally::jit {

/// The most that the nominal sizes of nested inlined calls add up to.
inline constexpr u32 kMostInlinedBytes = 1024;

/// The function itself, or one inlined call.
struct Activation {
  u32 function = 0;
  u32 caller = 0;
  /// The nominal sizes of its frame and of those of the inlined calls around it. It is 0 for the function itself.
  u32 depth_bytes = 0;
  /// Its slots, from the first of the function's own: its locals', and then those of the operands of these heights.
  i32 offset = 0;
  u32 bytes = 0;
  u32 first_operand = 0;
  u32 end_operand = 0;
  /// Where the inlined call is in the module's bytes, if the bodies had offsets.
  u32 call_offset = 0;
};

/// Where an instruction of the plan was copied from.
struct Provenance {
  u32 activation = 0;
  /// In the module's bytes.
  u32 offset = 0;
};

struct BlockPlan {
  enum class Arm : u8 { neither, first, second };

  /// For the block that an inlined call has become; otherwise 0.
  u32 activation = 0;
  /// For an `if`: the arm that is unlikely to run.
  Arm rare = Arm::neither;
};

struct Plan {
  /// Charges are instructions, so a copy of a callee brings its own and the counts stay exact. The locals of inlined
  /// calls follow the function's. `Block::height` is not kept.
  vm::Body body;
  /// The function itself comes first.
  std::vector<Activation> activations;
  std::vector<BlockPlan> blocks;
  /// By local: where its slot is, from the first of the function's own. An inlined call's lie beneath it.
  std::vector<i32> local_offsets;
  /// Only locals below this number may be read before they are written.
  u32 initialised_locals = 0;
  /// By position, if the bodies had offsets.
  std::vector<Provenance> provenances;
  /// The function's own nominal size, an operand's slot, and the room for the slots of inlined calls.
  u32 frame_bytes = 0;
  u32 slot_bytes = 0;
  u32 inlined_bytes = 0;
};

/// Takes time and room in proportion to the body. Code with probes has no inlining.
void make_plan(const vm::Module& module, const vm::Body& body, Summaries& summaries, Optimisations optimisations,
               bool has_probes, Plan& plan);

}  // namespace tally::jit
