#include "tools/cli/project/amounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace tally::cli {
namespace {

using Amount = __uint128_t;

struct Unit {
  /// Each has a space before and after it.
  std::string_view names;
  std::uint64_t size;
};

// clang-format off
constexpr auto kByteUnits = std::to_array<Unit>({
    {" b ", 1},
    {" k kb ", 1'000},                 {" ki kib ", 1ULL << 10},
    {" m mb ", 1'000'000},             {" mi mib ", 1ULL << 20},
    {" g gb ", 1'000'000'000},         {" gi gib ", 1ULL << 30},
    {" t tb ", 1'000'000'000'000},     {" ti tib ", 1ULL << 40},
    {" p pb ", 1'000'000'000'000'000}, {" pi pib ", 1ULL << 50},
});
constexpr auto kCycleUnits = std::to_array<Unit>({
    {" k ", 1'000}, {" m ", 1'000'000}, {" b ", 1'000'000'000}, {" t ", 1'000'000'000'000},
});
/// A month is 30.44 days and a year 365.25, as in the humantime crate that dfx uses.
constexpr auto kTimeUnits = std::to_array<Unit>({
    {" s sec secs second seconds ", 1}, {" m min mins minute minutes ", 60}, {" h hr hrs hour hours ", 3'600},
    {" d day days ", 86'400}, {" w week weeks ", 604'800}, {" M month months ", 2'630'016},
    {" y year years ", 31'557'600},
});
// clang-format on

struct Notation {
  std::span<const Unit> units;
  std::string_view example;
  /// Several terms add up, and the case of a unit matters.
  bool is_humantime = false;
};

Notation notation_of(Measure measure) {
  switch (measure) {
    case Measure::bytes: return {kByteUnits, "a number of bytes, such as 1048576, 500KB or 2.5GiB"};
    case Measure::cycles: return {kCycleUnits, "a number of cycles, such as 5000000 or 4.3t"};
    case Measure::dfx_seconds: return {kTimeUnits, "a duration, such as 3600 or 15days 2min", true};
    case Measure::icp_seconds: return {kTimeUnits, "a duration, such as 3600 or 30d"};
    case Measure::number: break;
  }
  return {{}, "a whole number"};
}

char lower_case_letter(char letter) { return letter >= 'a' ? letter : static_cast<char>(letter - 'A' + 'a'); }

/// Removes and returns the longest beginning that has only these characters, and then removes any spaces.
std::string take(std::string_view& text, std::string_view characters) {
  std::string taken(text.substr(0, text.find_first_not_of(characters)));
  text.remove_prefix(std::min(text.find_first_not_of(' ', taken.size()), text.size()));
  return taken;
}

/// `number` has digits, and may have underscores and one point. Gives nothing if it is malformed or the product is
/// too large. The digits are multiplied as a whole number and divided afterwards, so no precision is lost.
std::optional<Amount> scaled(std::string number, std::uint64_t size) {
  std::erase(number, '_');
  std::size_t decimals = 0;
  if (const std::size_t point = number.find('.'); point != std::string::npos) {
    number.erase(point, 1);
    decimals = number.size() - point;
  }
  if (number.empty() || number.find('.') != std::string::npos) return std::nullopt;
  Amount amount = 0;
  for (const char digit : number) {
    if (__builtin_mul_overflow(amount, 10, &amount)) return std::nullopt;
    if (__builtin_add_overflow(amount, digit - '0', &amount)) return std::nullopt;
  }
  if (__builtin_mul_overflow(amount, size, &amount)) return std::nullopt;
  for (; decimals > 0; --decimals) amount /= 10;
  return amount;
}

/// Reads a whole number alone, or else a number and its unit. In humantime's notation several of those may follow.
std::optional<Amount> parse_amount(std::string_view text, const Notation& notation) {
  take(text, " ");
  // Without a unit, a fraction is more likely a forgotten unit than a wish to round.
  const std::size_t whole_digits = std::min(text.find_first_not_of("0123456789_"), text.size());
  if (text.substr(whole_digits).empty() || text.substr(whole_digits) == ".0") return scaled(std::string(text), 1);
  Amount sum = 0;
  do {
    const std::string number = take(text, "0123456789_.");
    std::string name = take(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!notation.is_humantime) std::ranges::transform(name, name.begin(), lower_case_letter);
    const auto unit = std::ranges::find_if(
        notation.units, [&](const Unit& each) { return each.names.find(" " + name + " ") != std::string_view::npos; });
    if (unit == notation.units.end()) return std::nullopt;
    const std::optional<Amount> term = scaled(number, unit->size);
    if (!term || __builtin_add_overflow(sum, *term, &sum)) return std::nullopt;
  } while (notation.is_humantime && !text.empty());
  return text.empty() ? std::optional(sum) : std::nullopt;
}

}  // namespace

Amount read_amount(const Element& entry, Measure measure) {
  const Notation notation = notation_of(measure);
  const std::optional<Amount> amount = parse_amount(entry.text(), notation);
  if (!amount) entry.fail(fmt::format("{} must be {}, not '{:.60}'", entry.key(), notation.example, entry.text()));
  return *amount;
}

}  // namespace tally::cli
