// Where a function's locals lie, and which of them it has to clear on entry.
#pragma once

#include <vector>

#include "vm/body/body.hpp"

namespace tally::vm::interpreter {

/// Most locals are written before they are read. The others come right after the parameters, to be cleared together.
struct LocalLayout {
  /// For each local, its place in the frame.
  std::vector<u32> places;
  u32 cleared = 0;
};

LocalLayout lay_out_locals(const Body& body, u32 parameters);

}  // namespace tally::vm::interpreter
