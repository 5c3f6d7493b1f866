#include "vm/support/platform.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cassert>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace tally::vm::platform {

std::size_t page_bytes() {
  static const std::size_t kBytes = sysconf(_SC_PAGESIZE);
  return kBytes;
}

Error missing_jit(std::string_view action) {
  return Error(
      fmt::format("cannot {}: the JIT is only for x86-64, and on arm64 the interpreter takes its place", action));
}

/// Stores that bypass the caches spare the processor fetching what they overwrite, and leave other data where it is.
/// Portable code cannot ask for them.
void copy_past_caches(u8* to, const u8* from, std::size_t bytes) {
  assert((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from) | bytes) % 16 == 0);
#if defined(__x86_64__)
  for (std::size_t at = 0; at < bytes; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_load_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  _mm_sfence();
#else
  std::memcpy(to, from, bytes);
#endif
}

}  // namespace tally::vm::platform
