// Whole numbers of any size, and their big-endian bytes.
#pragma once

#include <gmpxx.h>

#include <cassert>

#include "tally/basics.hpp"

namespace tally::runtime {

using Number = mpz_class;

inline Number hex_number(const char* digits) { return Number(digits, 16); }

inline Number number_of(ByteView big_endian) {
  Number number;
  mpz_import(number.get_mpz_t(), big_endian.size(), 1, 1, 0, 0, big_endian.data());
  return number;
}

/// The number is not negative, and fits.
inline Bytes big_endian(const Number& number, std::size_t size) {
  const std::size_t used = mpz_sizeinbase(number.get_mpz_t(), 256);
  assert(number >= 0 && used <= size);
  Bytes bytes(size);
  mpz_export(bytes.data() + (size - used), nullptr, 1, 1, 0, 0, number.get_mpz_t());
  return bytes;
}

/// Zero has no inverse, and gives zero.
inline Number inverse_modulo(const Number& number, const Number& prime) {
  Number inverse;
  if (mpz_invert(inverse.get_mpz_t(), number.get_mpz_t(), prime.get_mpz_t()) == 0) return 0;
  return inverse;
}

}  // namespace tally::runtime
