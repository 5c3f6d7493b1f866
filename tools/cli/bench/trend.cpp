#include "tools/cli/bench/trend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace tally::cli {
namespace {

using Point = Points::Point;
using Curve = std::function<double(double)>;

constexpr std::size_t kMostKept = 4096;
/// A line goes through any two points, and a bent curve through any three, so each needs more to prove anything.
constexpr std::size_t kFewestForLine = 3;
constexpr std::size_t kFewestForBend = 4;
constexpr std::size_t kMostSmoothed = 32;

// A misfit is the spread of the points around a curve, as a share of their spread around their mean.

/// Page charges come in steps, so even a cost that is linear does not lie on its line.
constexpr double kMisfitOfShape = 0.2;
/// An error in the bend grows with the distance, so a figure needs a closer fit.
constexpr double kMisfitOfBentFigure = 0.03;
/// A line that fits this well is taken, since any bend would rest on little more than rounding.
constexpr double kMisfitOfPlainLine = 0.007;
/// A bent curve has more freedom, so it must fit this many times better than the line. `n log n` needs less, since it
/// is common, and is not far off even if it is wrong.
constexpr double kAdvantageOfBend = 4;
constexpr double kAdvantageOfSorting = 1.3;
/// Amounts within this share of their median count as the same.
constexpr double kFlatBand = 0.05;

struct Fit {
  Shape shape = Shape::unknown;
  Curve curve{};
  double misfit = 1;
  /// The misfit that a line must have for this fit to be taken in its place.
  double beats = 1;
};

double mean(std::span<const Point> points, const std::function<double(const Point&)>& value) {
  double sum = 0;
  for (const Point& point : points) sum += value(point);
  return sum / static_cast<double>(points.size());
}

double median(std::span<const Point> points) {
  std::vector<Point> sorted(points.begin(), points.end());
  std::ranges::sort(sorted, {}, &Point::amount);
  return (sorted[(sorted.size() - 1) / 2].amount + sorted[sorted.size() / 2].amount) / 2;
}

/// The curve a + b * term(turn) with the least squares.
Curve regression(std::span<const Point> points, const Curve& term) {
  const double mean_term = mean(points, [&](const Point& point) { return term(point.turn); });
  const double mean_amount = mean(points, &Point::amount);
  const double slope =
      mean(points, [&](const Point& point) { return (term(point.turn) - mean_term) * (point.amount - mean_amount); }) /
      mean(points, [&](const Point& point) { return std::pow(term(point.turn) - mean_term, 2); });
  return [=](double turn) { return mean_amount + slope * (term(turn) - mean_term); };
}

Curve line_through(std::span<const Point> points) {
  return regression(points, [](double turn) { return turn; });
}

/// The curve a + b * turn + c * term(turn). What is left of the term without its own line is independent of any line,
/// so the two parts can be fitted one after the other.
Curve bent_line_through(std::span<const Point> points, const Curve& term) {
  std::vector<Point> of_term;
  for (const Point& point : points) of_term.push_back({point.turn, term(point.turn)});
  const Curve bend =
      regression(points, [term, line = line_through(of_term)](double turn) { return term(turn) - line(turn); });
  return [bend, line = line_through(points), level = mean(points, &Point::amount)](double turn) {
    return line(turn) + bend(turn) - level;
  };
}

Fit fit_of(Shape shape, Curve curve, std::span<const Point> points) {
  const double level = mean(points, &Point::amount);
  const double misfit =
      std::sqrt(mean(points, [&](const Point& point) { return std::pow(point.amount - curve(point.turn), 2); }) /
                mean(points, [&](const Point& point) { return std::pow(point.amount - level, 2); }));
  return {shape, std::move(curve), misfit};
}

Fit best_bend(std::span<const Point> points) {
  const double last = points.back().turn;
  Fit best;
  best.beats = kAdvantageOfBend;
  const auto consider = [&](Shape shape, const Curve& curve, double advantage = kAdvantageOfBend) {
    const bool steepens = curve(3 * last) - curve(2 * last) > curve(2 * last) - curve(last);
    Fit fit = fit_of(shape, curve, points);
    fit.beats = fit.misfit * advantage;
    if (fit.beats < best.beats && steepens == (shape == Shape::worse)) best = std::move(fit);
  };
  // The state may have had a head start. With more than half of the series' own growth, the curve would be near a line.
  for (const double head_start : {-0.5, 0.0, last / 32, last / 16, last / 8, last / 4, last / 2})
    consider(Shape::logarithmic, regression(points, [=](double turn) { return std::log(turn + head_start); }));
  consider(Shape::worse, bent_line_through(points, [](double turn) { return turn * std::log(turn); }),
           kAdvantageOfSorting);
  for (const int power : {2, 3})
    consider(Shape::worse, bent_line_through(points, [=](double turn) { return std::pow(turn, power); }));
  return best;
}

/// The medians of equal stretches, so that a rare costly turn, as when a vector doubles, does not tilt the curve.
std::vector<Point> smoothed(std::span<const Point> points) {
  const std::size_t stretches =
      points.size() < 3 * kMostSmoothed / 4 ? points.size() : std::min(points.size() / 3, kMostSmoothed);
  std::vector<Point> medians;
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t start = i * points.size() / stretches;
    const std::span<const Point> stretch = points.subspan(start, (i + 1) * points.size() / stretches - start);
    medians.push_back({mean(stretch, &Point::turn), median(stretch)});
  }
  return medians;
}

/// Whether most are the same as their median, and the last few are too.
bool is_flat(std::span<const Point> points) {
  const double level = median(points);
  const auto is_level = [&](double amount) { return std::abs(amount - level) <= kFlatBand * level; };
  const auto alike = static_cast<std::size_t>(std::ranges::count_if(points, is_level, &Point::amount));
  return 3 * alike >= 2 * points.size() && is_level(median(points.last(std::max(points.size() / 4, kFewestForLine))));
}

}  // namespace

std::string_view name_of(Shape shape) {
  return std::array{"unknown", "flat", "logarithmic", "linear", "worse"}.at(static_cast<std::size_t>(shape));
}

std::optional<std::uint64_t> Trend::last_turn_within(double limit) const {
  constexpr std::uint64_t kNever = std::uint64_t{1} << 53;
  if (!curve || curve(static_cast<double>(kNever)) <= limit) return std::nullopt;
  std::uint64_t within = 0;
  for (std::uint64_t step = kNever / 2; step != 0; step /= 2) {
    if (curve(static_cast<double>(within + step)) <= limit) within += step;
  }
  return within;
}

void Points::add(std::uint64_t turn, std::uint64_t amount) {
  if (added_++ % stride_ != 0) return;
  points_.push_back({static_cast<double>(turn), static_cast<double>(amount)});
  if (points_.size() < kMostKept) return;
  // With an odd stride, the sample still has both halves of a cost that alternates.
  constexpr std::size_t kThinning = 3;
  for (std::size_t i = 0; i < points_.size(); i += kThinning) points_[i / kThinning] = points_[i];
  points_.resize((points_.size() + kThinning - 1) / kThinning);
  stride_ *= kThinning;
}

/// The first turn often sets something up, or finds the state empty.
std::span<const Point> Points::steady() const {
  return std::span(points_).subspan(points_.size() > kFewestForBend ? 1 : 0);
}

Trend Points::trend() const {
  if (points_.size() < kFewestForLine) return {};
  const std::vector<Point> points = smoothed(steady());
  if (const auto [least, most] = std::ranges::minmax(points, {}, &Point::amount); least.amount != most.amount) {
    Fit fit = fit_of(Shape::linear, line_through(points), points);
    if (points.size() >= kFewestForBend && fit.misfit > kMisfitOfPlainLine) {
      Fit bent = best_bend(points);
      if (bent.beats < fit.misfit || (fit.misfit > kMisfitOfShape && bent.misfit < fit.misfit)) fit = std::move(bent);
    }
    const double last = points.back().turn;
    if (fit.misfit <= kMisfitOfShape && fit.curve(last) > fit.curve(points.front().turn)) {
      const bool gives_figure = fit.shape != Shape::worse || fit.misfit <= kMisfitOfBentFigure;
      return {fit.shape, gives_figure ? fit.curve : Curve()};
    }
  }
  if (!is_flat(steady())) return {};
  return {Shape::flat, [level = median(steady())](double) { return level; }};
}

Trend Points::rough_trend() const {
  if (points_.size() < kFewestForLine) return {};
  const Curve line = line_through(smoothed(steady()));
  if (line(1) - line(0) >= 1) return {Shape::linear, line};
  return {Shape::flat, [level = median(steady())](double) { return level; }};
}

void Instructions::add(std::uint64_t turn, std::uint64_t instructions, std::uint64_t page_instructions) {
  all_.add(turn, instructions);
  code_.add(turn, instructions - page_instructions);
  pages_.add(turn, page_instructions);
  last_turn_ = turn;
}

Trend Instructions::trend() const {
  Trend code = code_.trend();
  if (code.shape == Shape::unknown || code.shape == Shape::flat) return all_.trend();
  if (!code.curve) return code;
  // Code that takes longer visits more, but beside a search that says nothing of how many pages it visits.
  const Trend pages = code.shape == Shape::logarithmic ? pages_.trend() : pages_.rough_trend();
  if (!pages.curve) return {code.shape};
  return {std::max(code.shape, pages.shape),
          [code, pages](double turn) { return code.curve(turn) + pages.curve(turn); }};
}

bool Instructions::rests_on_few_pages() const {
  constexpr double kRiseOfTenPages = 800'000;
  const Trend all = trend();
  return all.shape >= Shape::linear && all.curve &&
         all.curve(static_cast<double>(last_turn_)) - all.curve(1) < kRiseOfTenPages;
}

}  // namespace tally::cli
