// Montgomery exponentiation of 2048-bit numbers, as in RSA: chains of multiplications and carries.
#include "kernel.h"

enum { kLimbs = 64, kExponentBitsPerRound = 512 };

typedef struct {
  u32 limb[kLimbs];
} Number;

static bool less(const u32* a, const u32* b) {
  for (int i = kLimbs - 1; i >= 0; i--) {
    if (a[i] != b[i]) return a[i] < b[i];
  }
  return false;
}

// Adds factor * number to the kLimbs + 2 limbs at `sum`.
static void add_product(u32* sum, const Number* number, u32 factor) {
  u64 carry = 0;
  for (int i = 0; i < kLimbs; i++) {
    carry += (u64)number->limb[i] * factor + sum[i];
    sum[i] = (u32)carry;
    carry >>= 32;
  }
  carry += sum[kLimbs];
  sum[kLimbs] = (u32)carry;
  sum[kLimbs + 1] += (u32)(carry >> 32);
}

static void multiply(Number* a, const Number* b, const Number* modulus, u32 negated_inverse) {
  u32 sum[2 * kLimbs + 1] = {0};
  for (int i = 0; i < kLimbs; i++) {
    add_product(sum + i, a, b->limb[i]);
    add_product(sum + i, modulus, sum[i] * negated_inverse);
  }
  const u32* high = sum + kLimbs;
  const bool reduce = high[kLimbs] || !less(high, modulus->limb);
  u64 borrow = 0;
  for (int i = 0; i < kLimbs; i++) {
    const u64 difference = (u64)high[i] - (reduce ? modulus->limb[i] : 0) - borrow;
    a->limb[i] = (u32)difference;
    borrow = difference >> 63;
  }
}

u64 run(u32 rounds) {
  Number modulus, base;
  fill_randomly((u8*)&modulus, sizeof modulus, 1);
  fill_randomly((u8*)&base, sizeof base, 2);
  modulus.limb[0] |= 1;
  modulus.limb[kLimbs - 1] |= 1U << 31;
  base.limb[kLimbs - 1] >>= 1;
  u32 inverse = 1;
  for (int i = 0; i < 5; i++) inverse *= 2 - modulus.limb[0] * inverse;

  Number power = base;
  u64 random = 3, sum = 0;
  for (u32 bit = 0; bit < rounds * kExponentBitsPerRound; bit++) {
    multiply(&power, &power, &modulus, -inverse);
    if (next_random(&random) & 1) multiply(&power, &base, &modulus, -inverse);
  }
  for (int i = 0; i < kLimbs; i++) sum = mix(sum, power.limb[i]);
  return sum;
}
