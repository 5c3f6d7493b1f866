// The tests before loads and stores that tell the memory of first uses. vm/state/memory_layout.hpp has the chunks'
// states.
#pragma once

#include "jit/lower/exits.hpp"
#include "jit/regalloc/proven.hpp"

namespace tally::jit {

/// Its code changes only the scratch register and the flags.
class Barriers {
 public:
  Barriers(Assembler& code, Exits& exits, const Stubs& stubs, const vm::CompileOptions& options)
      : code_(code),
        exits_(exits),
        stubs_(stubs),
        tracked_(options.tracked()),
        may_share_(Optimisations(options.disabled_optimisations).has(Optimisation::shared_barriers)) {}

  void start_function(const Plan& plan, const Liveness& liveness, Variant variant);

  /// Comes directly before the code of the plan's access at `position`, whose operand is `place`. It emits a barrier if
  /// this variant needs one there, and marks the next instruction as one that may fault.
  void before_access(u32 position, const Arg& place, bool is_write, Proven& proven);
  /// In every variant: jumps unless the state of the place's first chunk lets the access go ahead.
  void require_state(const Arg& place, bool is_write, Label refused);

 private:
  void load_address(const Arg& place);
  void compare_state(const Arg& place);
  void emit_barrier(const Arg& place, bool is_write, Reach reach);

  Assembler& code_;
  Exits& exits_;
  const Stubs& stubs_;
  vm::Memory::Watch tracked_;
  bool may_share_;

  const Plan* plan_ = nullptr;
  const Liveness* liveness_ = nullptr;
  /// By group: its accesses that are still to be compiled. It is empty if this variant shares no barrier.
  std::vector<u32> members_left_;
  bool tests_loads_ = false;
  bool tests_stores_ = false;
};

}  // namespace tally::jit
