#include "vm/support/buffer.hpp"

#include <sys/mman.h>

#include <memory>

#include "vm/support/mapping.hpp"

namespace tally::vm {

Bytes with_room(std::size_t bytes) {
  constexpr std::size_t kLargeBufferBytes = 256 << 10;
  Bytes buffer;
  buffer.reserve(bytes);
  void* start = buffer.data();
  if (bytes >= kLargeBufferBytes && std::align(Mapping::kHostPageBytes, 0, start, bytes) != nullptr) {
    bytes -= bytes % Mapping::kHostPageBytes;
    madvise(start, bytes, MADV_HUGEPAGE);
    madvise(start, bytes, MADV_POPULATE_WRITE);
  }
  return buffer;
}

}  // namespace tally::vm
