// The tests before loads and stores that tell the memory of first uses. vm/state/memory_layout.hpp has the chunks'
// states.
#pragma once

#include "jit/lower/exits.hpp"
#include "jit/regalloc/allocator.hpp"

namespace tally::jit {

/// The operand of a load or store, and what is known of its index register.
struct MemoryOperand {
  Arg place;
  Pointer index{};
};

/// One chunk's state covers any range of 256 bytes, so a later access near the same value can rely on an earlier
/// barrier, whose range grows to include it. A barrier's code is written last, when its range is known.
/// accesses within that need no barrier. Its slow path is written last, when all of those are known.
///
/// Its code changes only the scratch register and the flags.
class Barriers {
 public:
  Barriers(Assembler& code, Exits& exits, Allocator& values, const Stubs& stubs, const vm::CompileOptions& options)
      : code_(code),
        exits_(exits),
        values_(values),
        stubs_(stubs),
        tracked_(options.tracked()),
        may_share_(Optimisations(options.disabled_optimisations).has(Optimisation::shared_barriers)) {}

  void start_function(Variant variant);
  void finish_function();

  /// Comes directly before the code of an access. It emits a barrier if this variant needs one there, and marks the
  /// next instruction as one that may fault.
  void before_access(const MemoryOperand& operand, bool is_write);

  /// In every variant: jumps unless a chunk's state lets an access to so many bytes from the place go ahead.
  void require_state(const Arg& place, u32 bytes, bool is_write, Label refused);

  /// Leaves at a label only what the edge that is being compiled has proven too.
  void meet(Proven& at_label);

 private:
  /// In distances from a Pointer's value.
  struct Range {
    i64 first;
    i64 end;

    /// Does nothing, and gives false, if one state could not cover both.
    bool include(const Range& other);
  };

  struct Barrier {
    MemoryOperand operand;
    bool is_write;
    bool keeps_vectors;
    /// What accesses rely on.
    Range range;
    /// A barrier that stands for this one, since code after a join relies on either; or else its own number.
    u32 leader;
    Position test;
    Label slow;
    Label done;
    Site site;
  };

  void load_address(const Arg& place);
  void compare_state(const Arg& place, i64 chunks_on);
  void compare_state(const Arg& place, u32 bytes, bool is_write);
  Barrier& leader_of(u32 barrier);

  Assembler& code_;
  Exits& exits_;
  Allocator& values_;
  const Stubs& stubs_;
  vm::Memory::Watch tracked_;
  bool may_share_;

  std::vector<Barrier> barriers_;
  bool shares_ = false;
  bool tests_loads_ = false;
  bool tests_stores_ = false;
};

}  // namespace tally::jit
