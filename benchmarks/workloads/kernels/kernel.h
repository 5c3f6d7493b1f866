// What the kernels share. Each is freestanding C, built for Wasm and natively, whose result depends on all its work.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

// Does the kernel's work `rounds` times over. Every call starts from the same state.
u64 run(u32 rounds);

static inline u32 next_random(u64* state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (u32)(*state >> 32);
}

static inline u64 mix(u64 sum, u64 value) { return (sum ^ value) * 0x100000001b3U + (sum >> 47); }

static inline void fill_randomly(u8* bytes, size_t size, u64 seed) {
  for (size_t i = 0; i < size; i++) bytes[i] = (u8)next_random(&seed);
}
