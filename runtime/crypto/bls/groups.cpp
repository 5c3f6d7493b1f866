#include "runtime/crypto/bls/groups.hpp"

#include <algorithm>

namespace tally::runtime::bls {
namespace {

enum Flag : std::uint8_t { kCompressed = 0x80, kIdentity = 0x40, kLargeY = 0x20 };

Fp element(const char* digits) { return Fp(hex_number(digits)); }

}  // namespace

const Number& group_order() {
  static const Number kOrder = hex_number("73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");
  return kOrder;
}

template <>
const G1& G1::generator() {
  static const G1 kGenerator(
      element("17f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb"),
      element("08b3f481e3aaa0f1a09e30ed741d8ae4fcf5e095d5d00af600db18cb2c04b3edd03cc744a2888ae40caa232946c5e7e1"));
  return kGenerator;
}

template <>
const G2& G2::generator() {
  static const G2 kGenerator(
      {element("024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8"),
       element("13e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e")},
      {element("0ce5d527727d6e118cc9cdc6da2e351aadfd9baa8cbdd3a76d429a695160d12c923ac9cc3baca289e193548608b82801"),
       element("0606c4a02ea734cc32acd2b02bc28b99cb3e287e85a763af267492ab572e99ab3f370d275cec1da1aaa9075ff05f79be")});
  return kGenerator;
}

/// The tangent rule, with its denominator 2y moved into z.
template <typename Field>
Point<Field> Point<Field>::doubled() const {
  const Field y_squared = y_ * y_;
  const Field scaled_x = 4 * (x_ * y_squared);
  const Field slope = 3 * (x_ * x_);
  Point sum;
  sum.x_ = slope * slope - 2 * scaled_x;
  sum.y_ = slope * (scaled_x - sum.x_) - 8 * (y_squared * y_squared);
  sum.z_ = 2 * (y_ * z_);
  return sum;
}

/// The chord rule, once both points have the same z. The chord's run is its denominator, and moves into z.
template <typename Field>
Point<Field> Point<Field>::plus(const Point& other) const {
  if (is_identity()) return other;
  if (other.is_identity()) return *this;
  const Field z_squared = z_ * z_;
  const Field other_z_squared = other.z_ * other.z_;
  const Field x = x_ * other_z_squared;
  const Field y = y_ * other_z_squared * other.z_;
  const Field run = other.x_ * z_squared - x;
  const Field rise = other.y_ * z_squared * z_ - y;
  if (run.is_zero()) return rise.is_zero() ? doubled() : Point();

  const Field run_squared = run * run;
  const Field run_cubed = run_squared * run;
  const Field scaled_x = x * run_squared;
  Point sum;
  sum.x_ = rise * rise - run_cubed - 2 * scaled_x;
  sum.y_ = rise * (scaled_x - sum.x_) - y * run_cubed;
  sum.z_ = z_ * other.z_ * run;
  return sum;
}

template <typename Field>
Point<Field> Point<Field>::times(const Number& factor) const {
  assert(factor >= 0);
  Point product;
  for (std::size_t bit = mpz_sizeinbase(factor.get_mpz_t(), 2); bit-- > 0;) {
    product = product.doubled();
    if (mpz_tstbit(factor.get_mpz_t(), bit) != 0) product = product.plus(*this);
  }
  return product;
}

template <typename Field>
Bytes Point<Field>::compressed() const {
  const Field scale = z_.inverse();
  const Field scale_squared = scale * scale;
  Bytes bytes = (x_ * scale_squared).bytes();
  bytes[0] |= kCompressed;
  if (is_identity()) bytes[0] |= kIdentity;
  if ((y_ * scale_squared * scale).is_large()) bytes[0] |= kLargeY;
  return bytes;
}

template class Point<Fp>;
template class Point<Fp2>;

std::optional<G1> decompress_g1(ByteView bytes) {
  if (bytes.size() != Fp::kBytes) return std::nullopt;
  G1 point;
  if ((bytes[0] & kIdentity) == 0) {
    Bytes digits(bytes.begin(), bytes.end());
    digits[0] &= ~(kCompressed | kLargeY);
    const Fp x(number_of(digits));
    const std::optional<Fp> y = (x * x * x + Fp(4)).square_root();
    if (!y) return std::nullopt;
    const bool wants_large = (bytes[0] & kLargeY) != 0;
    point = G1(x, y->is_large() == wants_large ? *y : -*y);
  }
  // Writing it again finds wrong flags, and an x that is not reduced.
  if (!std::ranges::equal(point.compressed(), bytes)) return std::nullopt;
  // The curve has other points than the group's.
  if (!point.times(group_order()).is_identity()) return std::nullopt;
  return point;
}

}  // namespace tally::runtime::bls
