// An open-addressing hash map of 4 MiB: stores scattered over memory, the worst case for a rollback barrier.
#include "kernel.h"

enum { kSlots = 1 << 18, kKeys = 200000, kStepsPerRound = 200000 };

typedef struct {
  u64 key;  // 0 in an empty slot
  u64 value;
} Slot;

static Slot slots[kSlots];

static size_t home_of(u64 key) {
  key *= 0xff51afd7ed558ccdU;
  return (size_t)((key ^ key >> 32) * 0xc4ceb9fe1a85ec53U >> 40) % kSlots;
}

static size_t find(u64 key) {
  size_t at = home_of(key);
  while (slots[at].key && slots[at].key != key) at = (at + 1) % kSlots;
  return at;
}

// Moves later entries back, so that no probe sequence has a hole.
static void erase(size_t hole) {
  for (size_t at = (hole + 1) % kSlots; slots[at].key; at = (at + 1) % kSlots) {
    if ((at - home_of(slots[at].key)) % kSlots < (at - hole) % kSlots) continue;
    slots[hole] = slots[at];
    hole = at;
  }
  slots[hole] = (Slot){0};
}

u64 run(u32 rounds) {
  __builtin_memset(slots, 0, sizeof slots);
  u64 random = 1, sum = 0;
  for (u32 step = 0; step < rounds * kStepsPerRound; step++) {
    const u64 key = 1 + next_random(&random) % kKeys;
    const size_t at = find(key);
    sum = mix(sum, slots[at].value);
    if (step % 4 == 0 && slots[at].key) {
      erase(at);
    } else {
      slots[at].key = key;
      slots[at].value += step;
    }
  }
  return sum;
}
