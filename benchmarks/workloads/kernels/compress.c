// LZ77 with hash chains, and its inverse, on generated prose: unaligned loads, byte copies and data-dependent loops.
#include "kernel.h"

enum { kSize = 1 << 18, kWindow = 1 << 16, kHashBits = 14, kMinMatch = 4, kMaxToken = 128, kMaxTries = 8 };
static u8 original[kSize], packed[kSize + kSize / 2], unpacked[kSize];
static u32 latest[1 << kHashBits], earlier[kWindow];

static void write_prose(u64* random) {
  for (size_t at = 0; at < kSize;) {
    // A word is spelt from its number, and low numbers are the likelier.
    const u32 vocabulary = 1 + next_random(random) % 3000;
    u64 word = next_random(random) % vocabulary;
    for (u32 left = 2 + next_random(&word) % 8; left && at < kSize; left--) {
      original[at++] = (u8)('a' + next_random(&word) % 26);
    }
    if (at < kSize) original[at++] = ' ';
  }
}

// Records the position, and returns the last one that had its hash.
static u32 remember(u32 at) {
  u32 word;
  __builtin_memcpy(&word, original + at, sizeof word);
  u32* head = &latest[word * 2654435761U >> (32 - kHashBits)];
  earlier[at % kWindow] = *head;
  *head = at;
  return earlier[at % kWindow];
}

static u8* put_literals(u8* out, u32 from, u32 to) {
  while (from < to) {
    u32 count = to - from < kMaxToken ? to - from : kMaxToken;
    *out++ = (u8)(count - 1);
    while (count--) *out++ = original[from++];
  }
  return out;
}

// A token is a byte: below kMaxToken that many literals less one, else a match's length, followed by its distance.
static size_t pack(void) {
  __builtin_memset(latest, 0, sizeof latest);
  u8* out = packed;
  u32 pending = 0;
  for (u32 at = 1; at + kMaxToken + kMinMatch < kSize;) {
    u32 best = 0, distance = 0, from = remember(at);
    for (int tries = 0; from && at - from < kWindow && tries < kMaxTries; tries++, from = earlier[from % kWindow]) {
      u32 length = 0;
      while (length < kMaxToken && original[from + length] == original[at + length]) length++;
      if (length > best) best = length, distance = at - from;
    }
    if (best < kMinMatch) {
      at++;
      continue;
    }
    out = put_literals(out, pending, at);
    *out++ = (u8)(kMaxToken + best - 1);
    *out++ = (u8)distance;
    *out++ = (u8)(distance >> 8);
    for (pending = at + best; ++at < pending;) remember(at);
  }
  return (size_t)(put_literals(out, pending, kSize) - packed);
}

static void unpack(size_t size) {
  u8* out = unpacked;
  for (const u8* in = packed; in < packed + size;) {
    const u32 token = *in++, count = token % kMaxToken + 1;
    const u8* from = token < kMaxToken ? in : out - (in[0] | in[1] << 8);
    in += token < kMaxToken ? count : 2;
    for (u32 i = 0; i < count; i++) *out++ = from[i];
  }
}

u64 run(u32 rounds) {
  u64 random = 1, sum = 0;
  for (u32 round = 0; round < rounds; round++) {
    write_prose(&random);
    const size_t size = pack();
    unpack(size);
    for (size_t at = 0; at < kSize; at++) {
      if (unpacked[at] != original[at]) __builtin_trap();
    }
    sum = mix(sum, size);
  }
  return sum;
}
