// One function as machine code, with the tables that tell where in it something happened.
#pragma once

#include <vector>

#include "jit/x64/assembler.hpp"
#include "vm/state/tracking.hpp"

namespace tally::jit {

/// A function is compiled once for each of these that it is called in.
///
/// Variants that differ only in their tracking have the same frames and the same registers throughout, since a barrier
/// uses nothing but the scratch register and the flags. An execution moves between them by a change of its return
/// addresses.
struct Variant {
  vm::Tracking tracking = vm::Tracking::barriers;
  /// Code without inlining runs only at the very end of the stack, where an inlined call might overflow it.
  bool inlines = true;
  /// Code in which several accesses share one barrier relies on the tests that it has passed. So a frame cannot
  /// move into it, and has to leave it where a barrier's range reaches into a page that has not been paid for. In both
  /// cases the frame goes on in the variant that has a barrier for each access.
  bool shares_barriers = true;
};

/// An access that faults is given the address of its second byte as a return address. Its first byte could also be
/// where a call before it returns to, and the two sites must differ.
inline constexpr u32 kAccessSiteOffset = 1;

/// An address in a function that can be found on the stack, with what holds there.
struct Site {
  Address address;
  /// What the counter is still owed.
  i32 pending;
  /// From where the address is on the stack to where the function's own return address is.
  u32 frame_bytes;
  /// The position in the plan of the instruction that traps or calls.
  u32 instruction;
  /// The number of the place where the code goes on, which is the same in every tracking's code. It means nothing for
  /// a trap, after which nothing goes on.
  u32 point : 31;
  /// Whether it is a load or store, whose address has kAccessSiteOffset added.
  bool is_access : 1;
};

struct CompiledFunction {
  u32 function;
  Variant variant;
  Placement placement;
  /// In the order of their addresses.
  std::vector<Site> sites;
  /// By point: where the code goes on.
  std::vector<Address> points;
};

}  // namespace tally::jit
