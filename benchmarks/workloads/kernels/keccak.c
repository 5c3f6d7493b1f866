// The Keccak-f[1600] permutation of SHA-3: 64-bit logic on more live values than x86-64 has registers.
#include "kernel.h"

enum { kPermutationsPerRound = 10000 };
static u64 round_constants[24];

static void derive_round_constants(void) {
  u8 lfsr = 1;
  for (int round = 0; round < 24; round++) {
    round_constants[round] = 0;
    for (int bit = 0; bit < 7; bit++) {
      round_constants[round] |= (u64)(lfsr & 1) << ((1 << bit) - 1);
      lfsr = (u8)(lfsr << 1 ^ (lfsr >> 7) * 0x71);
    }
  }
}

static void permute(u64 a[25]) {
  static const u8 kRotations[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                    25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
  for (int round = 0; round < 24; round++) {
    u64 parity[5], b[25];
#pragma clang loop unroll(full)
    for (int x = 0; x < 5; x++) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
#pragma clang loop unroll(full)
    for (int i = 0; i < 25; i++) {
      const int x = i % 5, y = i / 5;
      const u64 lane = a[i] ^ parity[(x + 4) % 5] ^ __builtin_rotateleft64(parity[(x + 1) % 5], 1);
      b[y + 5 * ((2 * x + 3 * y) % 5)] = __builtin_rotateleft64(lane, kRotations[i]);
    }
#pragma clang loop unroll(full)
    for (int i = 0; i < 25; i++) a[i] = b[i] ^ (~b[i - i % 5 + (i + 1) % 5] & b[i - i % 5 + (i + 2) % 5]);
    a[0] ^= round_constants[round];
  }
}

u64 run(u32 rounds) {
  derive_round_constants();
  u64 state[25] = {0};
  for (u32 i = 0; i < rounds * kPermutationsPerRound; i++) permute(state);
  return state[0];
}
