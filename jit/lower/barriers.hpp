// The tests before loads and stores that tell the memory of first uses. vm/memory_layout.hpp has the chunks' states.
#pragma once

#include "jit/lower/exits.hpp"

namespace tally::jit {

/// Its code changes only the scratch register and the flags.
class Barriers {
 public:
  Barriers(Assembler& code, Exits& exits, const Stubs& stubs, const vm::CodeOptions& options)
      : code_(code), exits_(exits), stubs_(stubs), tracked_(options.tracked()) {}

  void start_function(vm::Tracking tracking);

  /// Comes directly before the instruction that accesses `place`, which is relative to the memory's base. It emits
  /// a barrier if this variant has one for such accesses, and marks the instruction as one that may fault.
  void before_access(const Arg& place, bool is_write);
  /// In every variant: jumps unless the state of the place's first chunk lets the access go ahead.
  void require_state(const Arg& place, bool is_write, Label refused);

 private:
  void load_address(const Arg& place);

  Assembler& code_;
  Exits& exits_;
  const Stubs& stubs_;
  vm::Memory::Watch tracked_;
  bool tests_loads_ = false;
  bool tests_stores_ = false;
};

}  // namespace tally::jit
