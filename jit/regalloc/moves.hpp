// Moves that take place as if all at once: a call's arguments, or the locals on an edge between two blocks.
#pragma once

#include <cassert>
#include <vector>

#include "jit/x64/assembler.hpp"

namespace tally::jit {

/// Moves to memory go first and in order, so none may overwrite what a later one, or a load, reads.
class Moves {
 public:
  void add(Arg to, Arg from) {
    if (!to.is_reg()) {
      if (to != from) stores_.emplace_back(to, from);
    } else if (!from.is(to.reg)) {
      assert(((copies_ | loads_) & bit(to.reg)) == 0);
      RegSet& group = from.is_reg() ? copies_ : loads_;
      group |= bit(to.reg);
      sources_[to.reg] = from;
    }
  }
  [[nodiscard]] bool empty() const { return stores_.empty() && (copies_ | loads_) == 0; }
  /// Leaves none. Uses the scratch registers and the flags.
  void emit(Assembler& code);

 private:
  void emit_copies(Assembler& code);

  std::vector<std::pair<Arg, Arg>> stores_;
  RegSet copies_ = 0;
  RegSet loads_ = 0;
  /// By the register that receives it.
  std::array<Arg, kRegCount> sources_;
};

}  // namespace tally::jit
