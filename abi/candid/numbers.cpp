// Numbers of any size, between values, digits and LEB128. GMP takes over beyond 64 bits.
#include "abi/candid/numbers.hpp"

#include <gmp.h>

#include <charconv>
#include <cmath>
#include <cstring>

#include "abi/candid/kinds.hpp"
#include "abi/candid/parts.hpp"

namespace tally::candid {
namespace {

constexpr int kLeastSignificantFirst = -1;
/// GMP calls the unused top bits of a word its nails; LEB128's continuation bit is one.
constexpr std::size_t kLebNails = 1;
constexpr u8 kMore = 0x80;
constexpr u8 kSign = 0x40;

class Big {
 public:
  Big() { mpz_init(number_); }
  Big(ByteView words, std::size_t nails) : Big() {
    mpz_import(number_, words.size(), kLeastSignificantFirst, 1, 0, nails, words.data());
  }
  explicit Big(const Value& large) : Big(bytes_of(Parts::bytes(large)), 0) {
    if (Parts::negative(large)) mpz_neg(number_, number_);
  }
  Big(const Big&) = delete;
  Big& operator=(const Big&) = delete;
  ~Big() { mpz_clear(number_); }

  mpz_ptr get() { return number_; }
  [[nodiscard]] std::size_t bit_length() const { return mpz_sizeinbase(number_, 2); }
  void export_to(void* words, std::size_t nails) const {
    mpz_export(words, nullptr, kLeastSignificantFirst, 1, 0, nails, number_);
  }

  [[nodiscard]] Value value(Kind kind) const {
    const bool negative = mpz_sgn(number_) < 0;
    if (bit_length() <= 64) return whole(kind, mpz_get_ui(number_), negative);
    std::string magnitude((bit_length() + 7) / 8, '\0');
    export_to(magnitude.data(), 0);
    return Parts::make(kind, std::move(magnitude), negative);
  }

 private:
  mpz_t number_;
};

template <typename Float>
std::string float_digits(Float value) {
  if (std::isnan(value)) return "NaN";
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return sign + "inf";

  char buffer[32];
  const char* end = std::to_chars(buffer, std::end(buffer), std::abs(value), std::chars_format::scientific).ptr;
  const std::string scientific(static_cast<const char*>(buffer), end);
  const std::size_t exponent_at = scientific.find('e');
  std::string digits = scientific.substr(0, exponent_at);
  std::erase(digits, '.');

  const int before_point = std::stoi(scientific.substr(exponent_at + 1)) + 1;
  if (before_point <= 0) return sign + "0." + std::string(-before_point, '0') + digits;
  if (std::ssize(digits) <= before_point) digits.resize(before_point + 1, '0');
  return sign + digits.insert(before_point, ".");
}

template <typename Float>
std::optional<Float> read_float(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const bool hex = text.starts_with("0x");
  if (hex) text.remove_prefix(2);
  const auto format = hex ? std::chars_format::hex : std::chars_format::general;

  Float value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value, format).ec != std::errc{}) {
    // Too small a number rounds to zero; too large a one is refused.
    long double wide = 1;
    std::from_chars(text.data(), text.data() + text.size(), wide, format);
    if (wide >= 1) return std::nullopt;
    value = static_cast<Float>(wide);
  }
  return negative ? -value : value;
}

}  // namespace

Value whole(Kind kind, __uint128_t magnitude, bool negative) {
  if (magnitude >> 64 == 0) return Parts::make(kind, static_cast<u64>(magnitude), negative && magnitude != 0);
  std::string bytes;
  for (; magnitude != 0; magnitude >>= 8) bytes += static_cast<char>(magnitude);
  return Parts::make(kind, std::move(bytes), negative);
}

Value signed_whole(Kind kind, __int128_t value) {
  const auto bits = static_cast<__uint128_t>(value);
  return whole(kind, value < 0 ? -bits : bits, value < 0);
}

Value whole_from_digits(const std::string& digits, int base, bool negative, Kind kind) {
  u64 small = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), small, base).ec == std::errc{}) {
    return whole(kind, small, negative);
  }
  Big big;
  mpz_set_str(big.get(), digits.c_str(), base);
  if (negative) mpz_neg(big.get(), big.get());
  return big.value(kind);
}

Value whole_from_leb(Kind kind, ByteView groups) {
  const bool negative = kind == Kind::integer && (groups.back() & kSign) != 0;
  const std::size_t bit_count = 7 * groups.size();
  if (bit_count < 128) {
    __uint128_t bits = 0;
    for (std::size_t i = groups.size(); i-- > 0;) bits = bits << 7 | (groups[i] & ~kMore);
    return whole(kind, negative ? (__uint128_t{1} << bit_count) - bits : bits, negative);
  }
  Big big(groups, kLebNails);
  // Rounding the quotient up leaves the negative remainder, which is the two's complement reading.
  if (negative) mpz_cdiv_r_2exp(big.get(), big.get(), bit_count);
  return big.value(kind);
}

bool fits(const Value& whole, Kind kind) {
  const bool negative = Parts::negative(whole);
  if (negative && !is_signed(kind)) return false;
  const unsigned bit_count = 8 * info(kind).width;
  if (bit_count == 0) return true;
  if (!Parts::has_bits(whole)) return false;
  const __uint128_t bound = __uint128_t{1} << (is_signed(kind) ? bit_count - 1 : bit_count);
  return negative ? Parts::bits(whole) <= bound : Parts::bits(whole) < bound;
}

std::optional<Value> literal_as_float(const Value& literal, Kind kind) {
  const std::string text = digits_of(literal);
  if (kind == Kind::float32) {
    if (const auto value = read_float<float>(text)) return Value::float32(*value);
  } else if (const auto value = read_float<double>(text)) {
    return Value::float64(*value);
  }
  return std::nullopt;
}

std::string digits_of(const Value& number) {
  if (is_float(number.kind())) {
    if (Parts::literal(number)) return Parts::bytes(number);
    const double value = number.as_float();
    return number.kind() == Kind::float32 ? float_digits(static_cast<float>(value)) : float_digits(value);
  }
  if (Parts::has_bits(number)) return (Parts::negative(number) ? "-" : "") + std::to_string(Parts::bits(number));
  Big big(number);
  std::string digits(mpz_sizeinbase(big.get(), 10) + 2, '\0');
  mpz_get_str(digits.data(), 10, big.get());
  digits.resize(std::strlen(digits.c_str()));
  return digits;
}

void append_leb(Bytes& out, __uint128_t value) {
  for (; value >= kMore; value >>= 7) out.push_back(static_cast<u8>(value) | kMore);
  out.push_back(static_cast<u8>(value));
}

void append_signed_leb(Bytes& out, __int128_t value) {
  for (; value < -kSign || value >= kSign; value >>= 7) out.push_back(static_cast<u8>(value) | kMore);
  out.push_back(static_cast<u8>(value) & ~kMore);
}

void append_leb(Bytes& out, const Value& whole) {
  const bool has_sign = whole.kind() == Kind::integer;
  const bool negative = Parts::negative(whole);
  if (Parts::has_bits(whole)) {
    const __int128_t magnitude = Parts::bits(whole);
    return has_sign ? append_signed_leb(out, negative ? -magnitude : magnitude) : append_leb(out, Parts::bits(whole));
  }

  // A negative number's groups are those of its complement, inverted.
  Big big(whole);
  if (negative) mpz_com(big.get(), big.get());
  const std::size_t start = out.size();
  out.resize(start + (big.bit_length() + (has_sign ? 1 : 0) + 6) / 7);
  big.export_to(&out[start], kLebNails);
  for (std::size_t i = start; i < out.size(); ++i) out[i] = (negative ? ~out[i] : out[i]) | kMore;
  out.back() &= ~kMore;
}

}  // namespace tally::candid
