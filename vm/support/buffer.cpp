#include "vm/support/buffer.hpp"

#include <sys/mman.h>

#include <memory>

#include "vm/support/platform.hpp"

namespace tally::vm {

Bytes with_room(std::size_t bytes) {
  constexpr std::size_t kLargeBufferBytes = 256 << 10;
  Bytes buffer;
  buffer.reserve(bytes);
  void* start = buffer.data();
  if (bytes >= kLargeBufferBytes && std::align(platform::page_bytes(), 0, start, bytes) != nullptr) {
    bytes -= bytes % platform::page_bytes();
    madvise(start, bytes, MADV_HUGEPAGE);
    madvise(start, bytes, MADV_POPULATE_WRITE);
  }
  return buffer;
}

}  // namespace tally::vm
