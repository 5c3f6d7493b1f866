// What the register allocator needs to know of a function's future: which locals it reads, and how soon.
#pragma once

#include <array>
#include <vector>

#include "vm/body/body.hpp"

namespace tally::jit {

/// A bit for each of a function's 64 hottest locals. The others count as always live, and always reach their slots.
using LocalSet = u64;
inline constexpr u32 kFollowedLocals = 8 * sizeof(LocalSet);

/// What the code from some position onwards needs of the locals.
struct Demand {
  /// The locals that are read before they are written, on some path.
  LocalSet live = 0;
  /// Those that are read before the next call, and so are worth a register.
  LocalSet wanted = 0;

  Demand& operator|=(const Demand& other) {
    live |= other.live;
    wanted |= other.wanted;
    return *this;
  }
};

struct BlockFacts {
  /// The demand where a branch to the block lands, and where the second arm of an `if` starts.
  Demand at_label;
  Demand at_else;
  /// Branches that name it; a table counts once.
  u32 branches = 0;
  /// The position of the last branch that was counted.
  u32 counted_at = 0;
  /// Only for a loop: the locals that it reads and writes, and the calls that it makes, at any depth.
  LocalSet read = 0;
  LocalSet written = 0;
  bool has_call = false;
};

constexpr bool names_local(vm::Op op) { return op >= vm::Op::local_get && op <= vm::Op::local_tee; }

/// Whether the instruction is compiled as a call that returns, around which registers must be given up.
constexpr bool is_call(vm::Op op) {
  switch (op) {
    case vm::Op::call:
    case vm::Op::call_indirect:
      return true;
      // clang-format off
    TALLY_BULK_OPS(TALLY_CASE)
      return op != vm::Op::memory_size && op != vm::Op::memory_copy && op != vm::Op::memory_fill;
    // clang-format on
    default: return false;
  }
}

class Liveness {
 public:
  static constexpr u32 kNever = ~0U >> 1;
  using Weights = std::array<u64, kFollowedLocals>;

  void run(const vm::Body& body);
  /// How often each local is used in a loop, deeper loops counting for more.
  Weights weigh(const vm::Body& body, const vm::Block& loop);

  /// By local: its bit, or zero if it is not followed; and the position of its first read, or kNever.
  std::vector<LocalSet> bits;
  std::vector<u32> first_read;
  /// By bit: the local that has it.
  std::array<u32, kFollowedLocals> locals{};
  /// By position: what holds before the instruction, and for one that names a local, where that is read next.
  std::vector<Demand> before;
  std::vector<u32> next_read;
  std::vector<BlockFacts> blocks;

 private:
  void choose_locals(const vm::Body& body);
  void add_branch(u32 target, u32 at, Demand& demand);
  void step_back(const vm::Body& body, u32 at, Demand& demand);
  void gather_uses(const vm::Body& body, u32 first_loop);
  void find_demand_at_loops(const vm::Body& body, u32 first_loop);

  /// By local, over the whole function. Empty until it is needed.
  std::vector<u64> weights_;
  std::vector<u32> open_loops_;
};

}  // namespace tally::jit
