// What the register allocator needs to know of a function's future: which locals it reads, and how soon.
#pragma once

#include <array>
#include <vector>

#include "vm/body.hpp"

namespace tally::jit {

/// A bit for each of a function's 64 hottest locals. The others count as always live, and always reach their slots.
using LocalSet = u64;

struct Demand {
  /// Read before they are written, on some path.
  LocalSet live = 0;
  /// The same, before any call: worth a register.
  LocalSet wanted = 0;

  Demand& operator|=(const Demand& other) {
    live |= other.live;
    wanted |= other.wanted;
    return *this;
  }
};

struct BlockFacts {
  /// Where a branch to it lands.
  Demand at_label;
  Demand at_else;
  /// Branches that name it; a table counts once.
  u32 branches = 0;
  u32 counted_at = 0;
  /// These three are of loops only.
  LocalSet read = 0;
  LocalSet written = 0;
  bool has_call = false;
};

/// Whether the instruction leaves no local in a register.
constexpr bool is_call(vm::Op op) {
  switch (op) {
    case vm::Op::call:
    case vm::Op::call_indirect: TALLY_BULK_OPS(TALLY_CASE) return op != vm::Op::memory_size;
    default: return false;
  }
}

class Liveness {
 public:
  static constexpr u32 kNever = ~0U >> 1;
  using Weights = std::array<u64, 64>;

  void run(const vm::Body& body);
  /// How often each local is used in a loop, deeper loops counting for more.
  Weights weigh(const vm::Body& body, const vm::Block& loop);

  /// By local.
  std::vector<LocalSet> bits;
  std::vector<u32> first_read;
  /// By bit.
  std::array<u32, 64> locals{};
  /// By position: what holds before the instruction, and for one that names a local, where that is read next.
  std::vector<Demand> before;
  std::vector<u32> next_read;
  std::vector<BlockFacts> blocks;

 private:
  void choose_locals(const vm::Body& body);
  void summarise_loops(const vm::Body& body);
  template <bool kRecord>
  void sweep(const vm::Body& body);

  /// By local, over the whole function. Empty until it is needed.
  std::vector<u64> weights_;
  std::vector<u32> open_loops_;
};

}  // namespace tally::jit
