// The two fields of the curve BLS12-381. Every key in tally is a public test key, so nothing here takes constant time.
#pragma once

#include <optional>

#include "runtime/crypto/number.hpp"

namespace tally::runtime::bls {

/// A number modulo the curve's prime of 381 bits.
class Fp {
 public:
  static constexpr std::size_t kBytes = 48;
  static const Number& prime();

  Fp() = default;
  explicit Fp(Number number);

  [[nodiscard]] bool is_zero() const { return value_ == 0; }
  /// The sign that hashing to the curve uses.
  [[nodiscard]] bool is_odd() const { return mpz_odd_p(value_.get_mpz_t()) != 0; }
  /// The sign that a compressed point has: whether it is larger than its negation.
  [[nodiscard]] bool is_large() const { return 2 * value_ > prime(); }
  [[nodiscard]] Bytes bytes() const { return big_endian(value_, kBytes); }

  /// Zero gives zero.
  [[nodiscard]] Fp inverse() const { return Fp(inverse_modulo(value_, prime())); }
  /// Either of the two roots, if the number is a square.
  [[nodiscard]] std::optional<Fp> square_root() const;

  friend bool operator==(const Fp& a, const Fp& b) { return a.value_ == b.value_; }
  friend Fp operator+(const Fp& a, const Fp& b) { return Fp(a.value_ + b.value_); }
  friend Fp operator-(const Fp& a, const Fp& b) { return Fp(a.value_ - b.value_); }
  friend Fp operator-(const Fp& a) { return Fp(-a.value_); }
  friend Fp operator*(const Fp& a, const Fp& b) { return Fp(a.value_ * b.value_); }
  friend Fp operator*(unsigned factor, const Fp& a) { return Fp(factor * a.value_); }

 private:
  Number value_;
};

/// `real + imaginary * i`, where the square of i is -1.
struct Fp2 {
  static constexpr std::size_t kBytes = 2 * Fp::kBytes;

  Fp real;
  Fp imaginary;

  Fp2() = default;
  explicit Fp2(Number number) : real(std::move(number)) {}
  Fp2(Fp real_part, Fp imaginary_part) : real(std::move(real_part)), imaginary(std::move(imaginary_part)) {}

  [[nodiscard]] bool is_zero() const { return real.is_zero() && imaginary.is_zero(); }
  [[nodiscard]] bool is_large() const { return imaginary.is_zero() ? real.is_large() : imaginary.is_large(); }
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] Fp2 inverse() const;

  friend Fp2 operator+(const Fp2& a, const Fp2& b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
  friend Fp2 operator-(const Fp2& a, const Fp2& b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
  friend Fp2 operator*(const Fp2& a, const Fp2& b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  }
  friend Fp2 operator*(unsigned factor, const Fp2& a) { return {factor * a.real, factor * a.imaginary}; }
};

}  // namespace tally::runtime::bls
