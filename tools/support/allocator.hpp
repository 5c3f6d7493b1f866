// How both programs set up the C library's allocator.
#pragma once

#include <malloc.h>

namespace tally::support {

/// A large argument or reply is copied several times. By default each copy gets fresh pages from the system, and their
/// faults take as long as all the rest of the call.
inline void reuse_large_buffers() {
  constexpr int kLargestReused = 8 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestReused);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestReused);
}

}  // namespace tally::support
