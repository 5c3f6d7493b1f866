#include "jit/regalloc/moves.hpp"

#include "jit/x64/convention.hpp"

namespace tally::jit {

/// A register can be written once no other move still has to read it. When no move is ready the rest form cycles, and
/// the scratch register breaks one.
void Moves::emit_copies(Assembler& code) {
  while (copies_ != 0) {
    RegSet read = 0;
    for_each_reg(copies_, [&](Reg to) { read |= bit(sources_[to].reg); });
    const RegSet ready = copies_ & ~read;
    for_each_reg(ready, [&](Reg to) { code.move(reg(to, sources_[to].size), sources_[to]); });
    copies_ &= ~ready;
    if (ready != 0) continue;

    // A broken cycle unwinds completely before the scratch register is needed again.
    Arg& source = sources_[first_of(copies_)];
    const Arg scratch = reg(is_vector(source.reg) ? kVectorScratch : kScratch, source.size);
    code.move(scratch, source);
    source = scratch;
  }
}

void Moves::emit(Assembler& code) {
  for (const auto& [to, from] : stores_) code.move(to, from);
  stores_.clear();
  emit_copies(code);
  for_each_reg(std::exchange(loads_, 0), [&](Reg to) {
    const Arg& from = sources_[to];
    code.move_or_clear(reg(to, from.size), from);
  });
}

}  // namespace tally::jit
