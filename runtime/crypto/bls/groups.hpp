// The groups G1 and G2 of BLS12-381. There is no pairing: tally knows every secret, and so checks a signature by making
// it again.
#pragma once

#include "runtime/crypto/bls/field.hpp"

namespace tally::runtime::bls {

/// The number of points, which is the same in both groups.
const Number& group_order();

/// A point on `y² = x³ + b`. It is kept in Jacobian coordinates, (x / z², y / z³), so that adding needs no division.
template <typename Field>
class Point {
 public:
  /// The identity.
  Point() = default;
  Point(Field x, Field y) : x_(std::move(x)), y_(std::move(y)), z_(Number(1)) {}
  static const Point& generator();

  [[nodiscard]] bool is_identity() const { return z_.is_zero(); }
  [[nodiscard]] Point plus(const Point& other) const;
  /// The factor is not negative.
  [[nodiscard]] Point times(const Number& factor) const;
  /// Its x, with three flags in the top bits: 48 bytes in G1, and 96 in G2.
  [[nodiscard]] Bytes compressed() const;

 private:
  [[nodiscard]] Point doubled() const;

  Field x_;
  Field y_;
  Field z_;
};

using G1 = Point<Fp>;
using G2 = Point<Fp2>;
template <>
const G1& G1::generator();
template <>
const G2& G2::generator();

/// Empty unless the bytes are the one compressed form of a point in the group.
std::optional<G1> decompress_g1(ByteView bytes);

}  // namespace tally::runtime::bls
