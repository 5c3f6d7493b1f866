#include "runtime/crypto/bls/field.hpp"

#include "runtime/crypto/hashes.hpp"

namespace tally::runtime::bls {

const Number& Fp::prime() {
  static const Number kPrime =
      hex_number("1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab");
  return kPrime;
}

Fp::Fp(Number number) : value_(std::move(number)) {
  mpz_mod(value_.get_mpz_t(), value_.get_mpz_t(), prime().get_mpz_t());
}

/// The prime is 3 modulo 4, so a square's power (p + 1) / 4 is a root of it.
std::optional<Fp> Fp::square_root() const {
  const Number exponent = (prime() + 1) / 4;
  Fp root;
  mpz_powm(root.value_.get_mpz_t(), value_.get_mpz_t(), exponent.get_mpz_t(), prime().get_mpz_t());
  if (root * root != *this) return std::nullopt;
  return root;
}

Bytes Fp2::bytes() const { return joined({imaginary.bytes(), real.bytes()}); }

Fp2 Fp2::inverse() const {
  const Fp scale = (real * real + imaginary * imaginary).inverse();
  return {real * scale, -(imaginary * scale)};
}

}  // namespace tally::runtime::bls
