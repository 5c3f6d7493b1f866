// SHA-1's compression function over a buffer: 32-bit rotations and additions in long straight blocks.
#include "kernel.h"

enum { kSize = 64 * 1024, kPassesPerRound = 32 };
static u8 message[kSize];

static void compress(u32 state[5], const u8* block) {
  u32 w[80];
  for (int i = 0; i < 16; i++, block += 4) w[i] = (u32)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
  for (int i = 16; i < 80; i++) w[i] = __builtin_rotateleft32(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);

  u32 a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma clang loop unroll(full)
  for (int i = 0; i < 80; i++) {
    const u32 mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                      : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                      : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                               : (b ^ c ^ d) + 0xca62c1d6;
    const u32 next = __builtin_rotateleft32(a, 5) + mixed + e + w[i];
    e = d;
    d = c;
    c = __builtin_rotateleft32(b, 30);
    b = a;
    a = next;
  }
  state[0] += a;
  state[1] += b;
  state[2] += c;
  state[3] += d;
  state[4] += e;
}

u64 run(u32 rounds) {
  fill_randomly(message, kSize, 1);
  u32 state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  for (u32 pass = 0; pass < rounds * kPassesPerRound; pass++) {
    for (size_t at = 0; at < kSize; at += 64) compress(state, message + at);
  }
  return (u64)state[0] << 32 | state[1];
}
