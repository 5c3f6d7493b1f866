// A function as it is compiled: its body with small callees copied into it, and what is known of its arms and calls.
#pragma once

#include <vector>

#include "jit/analysis/optimisations.hpp"
#include "jit/analysis/summaries.hpp"

namespace tally::jit {

/// The function itself, or one inlined call. Each has the frame that it would have had as a call of its own.
struct Activation {
  u32 function = 0;
  u32 caller = 0;
  /// The nominal sizes of its frame and of those of the inlined calls around it. It is 0 for the function itself.
  u32 depth_bytes = 0;
  u32 locals = 0;
  u32 operands = 0;
  u32 slot_bytes = 0;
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

/// Loads and stores whose addresses are one value of one local plus constants that lie close together, such as the
/// fields of an object or of a stack frame. One barrier can serve them all.
struct AccessGroup {
  u32 local = 0;
  /// The bytes that they touch, as distances from the local's value. One chunk's state covers them all.
  u32 first = 0;
  u32 end = 0;
  u32 members = 0;
};

struct GroupedAccess {
  static constexpr u32 kNoGroup = ~0U;

  u32 group = kNoGroup;
  /// The access's address, less the local's value.
  u32 distance = 0;
};

struct Plan {
  /// Charges are instructions, so a copy of a callee brings its own and the counts stay exact. The locals of inlined
  /// calls follow the function's. `Block::height` is not kept.
  vm::Body body;
  /// The function itself comes first.
  std::vector<Activation> activations;
  std::vector<BlockPlan> blocks;
  /// By local: where its slot is, from the start of the function's own frame. An inlined call's lie beneath it.
  std::vector<i32> local_offsets;
  /// By position, for loads and stores.
  std::vector<GroupedAccess> accesses;
  std::vector<AccessGroup> groups;
  /// By position, if the bodies had offsets.
  std::vector<Provenance> provenances;
  /// The function's own nominal size, and the greatest of the activations' depths.
  u32 frame_bytes = 0;
  u32 inlined_bytes = 0;
};

/// Takes time and room in proportion to the body. Code with probes has no inlining.
void make_plan(const vm::Module& module, const vm::Body& body, Summaries& summaries, Optimisations optimisations,
               bool has_probes, Plan& plan);

}  // namespace tally::jit
