// Large buffers that are quick to fill.
#pragma once

#include "tally/basics.hpp"

namespace tally::vm {

/// An empty buffer with this capacity, which the caller is about to fill. A large one gets its pages from the kernel
/// all at once, since a fault for each page would take longer than the filling.
Bytes with_room(std::size_t bytes);

}  // namespace tally::vm
