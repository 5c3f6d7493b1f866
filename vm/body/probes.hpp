// The places in a function that report to a profile or to a fuzzer.
#pragma once

#include <vector>

#include "vm/body/body.hpp"

namespace tally::vm {

/// What one count of a profile stands for. The count times an instruction's price is exactly what that instruction has
/// cost.
struct Probe {
  struct Instruction {
    /// In the module's bytes.
    u32 offset;
    u32 price;
  };

  /// Most probes count the runs of a segment. The others add up the lengths that one fill, copy or init was charged
  /// for.
  bool counts_length = false;
  /// In order, and without those that are free. The price of entering a function stands at the start of its body.
  std::vector<Instruction> instructions;
  /// For a probe that adds up what is allocated at an offset: the bytes that a count of one stands for. Otherwise 0.
  u32 bytes_each = 0;
  u32 offset = 0;
};

/// The probes of a function that the module defines, in the order of their numbers. It decodes the function each time.
std::vector<Probe> probes_of(const Module& module, const CostModel& costs, u32 function,
                             const AllocationSites& allocations = {});

/// Adds an Op::probe for each segment, call, charged length and allocation. `plain` must have offsets. A segment
/// that is not counted keeps its number.
Body with_probes(const Module& module, const CostModel& costs, const Body& plain, const Watched& watched);
Body with_evaluator_probes(const Body& plain, const Evaluator& evaluator);
/// Makes one of the allocator's functions report each call. `position` is its place among them. The instructions that
/// this adds are free, and a call that leaves by a tail call or a conditional branch reports nothing.
Body with_allocator_probes(const Module& module, const Body& plain, const AllocatorFunction& function, u32 position);
/// For a fuzzer: one probe for each segment, or one for each comparison of integers.
Body with_visit_probes(const Body& plain);
Body with_comparison_probes(const Module& module, const Body& plain);

/// The type of the instruction's last operand, if that is a length to charge for; otherwise ValType::unknown.
ValType charged_length_type(const Module& module, const CostModel& costs, const Instr& instr);

}  // namespace tally::vm
