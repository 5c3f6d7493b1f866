// Counts primes by trial division, with no C library. Each method takes a nat32.
#include "reply.h"

static inline int divides(uint32_t divisor, uint32_t number) { return number % divisor == 0; }

__attribute__((noinline)) static int is_prime(uint32_t number) {
  for (uint32_t divisor = 2; divisor <= number / divisor; ++divisor) {
    if (divides(divisor, number)) return 0;
  }
  return number >= 2;
}

__attribute__((noinline)) static uint32_t primes_below(uint32_t limit) {
  uint32_t primes = 0;
  for (uint32_t number = 0; number < limit; ++number) primes += is_prime(number);
  return primes;
}

static inline uint32_t share(uint32_t whole, uint32_t parts) { return whole / parts; }

QUERY(count) {
  const uint32_t limit = nat32_argument();
  if (limit > 1000000) {
    TRAP("the limit is too high");
  }
  reply_nat32(primes_below(limit));
}

// The mean distance between the primes below the limit. It divides by zero if there are none.
QUERY(mean_gap) {
  const uint32_t limit = nat32_argument();
  reply_nat32(share(limit, primes_below(limit)));
}
