// What differs between x86-64 and arm64, and between their kernels. vm/support/platform_vectors.hpp has the vector
// instructions.
#pragma once

#include <cstddef>
#include <string_view>

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "tally runs on x86-64 and arm64"
#endif

namespace tally::vm::platform {

/// The unit in which the kernel maps and protects memory: 4 KiB on x86-64, and 4, 16 or 64 KiB on arm64. So a
/// WebAssembly page is always a whole number of them. No count and no saved state depends on it.
std::size_t page_bytes();

/// The error for what only the JIT can do, where `kHasJit` is false. `action` follows "cannot".
Error missing_jit(std::string_view action);

/// A copy that is not expected to be read soon. Both addresses and the length are multiples of 16.
void copy_past_caches(u8* to, const u8* from, std::size_t bytes);

/// While it lives, the thread computes floats as WebAssembly does. An embedder's thread may round otherwise, or flush
/// denormals to zero.
class StandardFloats {
 public:
  StandardFloats() {
    if (!was_standard()) set_mode(kStandardMode);
  }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() {
    if (!was_standard()) set_mode(before_);
  }

 private:
#if defined(__x86_64__)
  using Mode = u32;
  static constexpr Mode kStandardMode = _MM_MASK_MASK;
  /// These bits only record what has happened.
  static constexpr Mode kStatusBits = _MM_EXCEPT_MASK;
  static Mode mode() { return _mm_getcsr(); }
  static void set_mode(Mode mode) { _mm_setcsr(mode); }
#else
  using Mode = u64;
  static constexpr Mode kStandardMode = 0;
  static constexpr Mode kStatusBits = 0;
  static Mode mode() {
    Mode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set_mode(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  [[nodiscard]] bool was_standard() const { return (before_ & ~kStatusBits) == kStandardMode; }

  Mode before_ = mode();
};

}  // namespace tally::vm::platform
