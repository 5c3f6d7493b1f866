// The curve that a series of measurements follows, and where it leads.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tally::cli {

enum class Shape : std::uint8_t { unknown, flat, logarithmic, linear, worse };
std::string_view name_of(Shape shape);

struct Trend {
  Shape shape = Shape::unknown;
  /// The amount at a turn. It is empty if no curve fits well enough to give a figure.
  std::function<double(double turn)> curve{};

  /// The last turn at which the curve is within the limit. It is empty without a curve, or if that never gets there.
  [[nodiscard]] std::optional<std::uint64_t> last_turn_within(double limit) const;
};

/// An amount at each turn. Of a long series it keeps an even sample, so that its memory stays bounded.
class Points {
 public:
  struct Point {
    double turn = 0;
    double amount = 0;
  };

  /// Turns count from 1, and must rise.
  void add(std::uint64_t turn, std::uint64_t amount);
  [[nodiscard]] Trend trend() const;
  /// For amounts that come in a few steps: the line through them, whatever its fit, or their level if it does not rise.
  [[nodiscard]] Trend rough_trend() const;

 private:
  [[nodiscard]] std::span<const Point> steady() const;

  std::vector<Point> points_;
  std::uint64_t added_ = 0;
  /// One in so many is kept.
  std::uint64_t stride_ = 1;
};

/// Instructions at each turn. Page charges come in large steps, which would hide the shape of the code's own cost, so
/// the two are fitted apart.
class Instructions {
 public:
  void add(std::uint64_t turn, std::uint64_t instructions, std::uint64_t page_instructions);
  [[nodiscard]] Trend trend() const;
  /// Whether one more step of page charges within the series would change its slope much.
  [[nodiscard]] bool rests_on_few_pages() const;

 private:
  Points all_;
  Points code_;
  Points pages_;
  std::uint64_t last_turn_ = 0;
};

}  // namespace tally::cli
