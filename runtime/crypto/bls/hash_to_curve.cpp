#include "runtime/crypto/bls/hash_to_curve.hpp"

#include "runtime/crypto/hashes.hpp"

namespace tally::runtime::bls {
namespace {

/// The RFC's expand_message_xmd, for fewer than 256 bytes.
Bytes expand_message(ByteView message, std::string_view tag, std::uint8_t size) {
  assert(tag.size() <= 255);
  const Bytes suffix = joined({bytes_of(tag), Bytes{static_cast<std::uint8_t>(tag.size())}});
  const std::array<std::uint8_t, 64> zero_block{};
  const Hash seed = sha256({zero_block, message, Bytes{0, size, 0}, suffix});
  Bytes expanded;
  Hash block{};
  for (std::uint8_t index = 1; expanded.size() < size; ++index) {
    for (std::size_t i = 0; i < block.size(); ++i) block[i] ^= seed[i];
    block = sha256({block, Bytes{index}, suffix});
    expanded.insert(expanded.end(), block.begin(), block.end());
  }
  expanded.resize(size);
  return expanded;
}

/// `y² = x³ + ax + b`. The simplified SWU map needs an `a` that is not zero, so it maps to this curve, from which an
/// isogeny of degree 11 leads to G1's.
struct IsogenousCurve {
  static constexpr unsigned kDegree = 11;

  Fp a{hex_number("00144698a3b8e9433d693a02c96d4982b0ea985383ee66a8d8e8981aefd881ac98936f8da0e0f97f5cf428082d584c1d")};
  Fp b{hex_number("12e2908d11688030018b12e8753eee3b2016c1f0f24f4070a0b9c14fcef35ef55a23215a316ceaa5d1cc48e98e172be0")};
  /// The constant of the map that the suite calls Z.
  Fp non_square{11};
  /// The x of each pair of points that the isogeny sends to the identity. They are the roots of the denominators in the
  /// RFC's appendix E.2.
  std::array<Fp, kDegree / 2> kernel{
      Fp(hex_number(
          "010ef325dd1e98bdf0d97a4c6b7f968ed7f31f2fbff088acb39d5319cfc261ea18773405f325612742f0c5d90634bcf4")),
      Fp(hex_number(
          "0d7f2d0d03ae035321eed4c1479d13251abf0e9a96479623eb5380b575e319851fb5e5a8b43b9c1a46880f54bf2b2f7c")),
      Fp(hex_number(
          "105249b4cac630ce5aa18e6c1189a18c82019b4e12e491fbac012c259ca3a67f638560b8bb416af02a4724385ed0fc8e")),
      Fp(hex_number(
          "140d41735b10ce710727cd9356905701a2b866b803baa468948b7f423ddcc560c9a8f1cd5f8ed4297c37464fb8bfe4a7")),
      Fp(hex_number(
          "1665a9c648e78314490a94f654d9b1039ab85847223bfaed9aa54f0f07736d122d1ceca1ac0e9123e753fde16e97c3d7"))};

  [[nodiscard]] Fp y_squared(const Fp& x) const { return (x * x + a) * x + b; }

  /// The simplified SWU map. It has two candidates for x, which are chosen so that exactly one of them is on the curve.
  [[nodiscard]] G1 map(const Fp& u) const {
    const Fp ratio = non_square * u * u;
    const Fp denominator = ratio * ratio + ratio;
    Fp x = denominator.is_zero() ? b * (non_square * a).inverse()
                                 : -(b * (denominator + Fp(1)) * (a * denominator).inverse());
    std::optional<Fp> y = y_squared(x).square_root();
    if (!y) {
      x = ratio * x;
      y = y_squared(x).square_root();
    }
    assert(y);
    return isogeny(x, y->is_odd() == u.is_odd() ? *y : -*y);
  }

  /// Vélu's formulas: each pair in the kernel adds two terms to x, and y is multiplied by the derivative of that sum.
  /// The result lies on a curve that is G1's, scaled by the degree.
  [[nodiscard]] G1 isogeny(const Fp& x, const Fp& y) const {
    Fp image = x;
    Fp derivative(1);
    for (const Fp& root : kernel) {
      if (x == root) return {};
      const Fp pole = (x - root).inverse();
      const Fp simple_term = 2 * (3 * (root * root) + a) * pole;
      const Fp double_term = 4 * y_squared(root) * pole * pole;
      image = image + simple_term + double_term;
      derivative = derivative - (simple_term + 2 * double_term) * pole;
    }
    const Fp scale = Fp(kDegree).inverse();
    return {image * scale * scale, y * derivative * scale * scale * scale};
  }
};

}  // namespace

G1 hash_to_g1(ByteView message, std::string_view tag) {
  static const IsogenousCurve kCurve;
  static const Number kCofactor = hex_number("d201000000010001");
  constexpr std::uint8_t kElementBytes = 64;
  const Bytes expanded = expand_message(message, tag, 2 * kElementBytes);
  const G1 first = kCurve.map(Fp(number_of(ByteView(expanded).first(kElementBytes))));
  const G1 second = kCurve.map(Fp(number_of(ByteView(expanded).last(kElementBytes))));
  return first.plus(second).times(kCofactor);
}

Number hash_to_scalar(ByteView message, std::string_view tag) {
  constexpr std::uint8_t kScalarBytes = 48;
  return number_of(expand_message(message, tag, kScalarBytes)) % group_order();
}

}  // namespace tally::runtime::bls
