#include "tools/cli/script/duration.hpp"

#include <algorithm>
#include <array>

#include "vm/support/text.hpp"

namespace tally::cli {

std::uint64_t parse_duration(std::string_view text) {
  constexpr std::uint64_t kSecond = kNanosecondsPerSecond;
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 7> kUnits{{{"ns", 1},
                                                                              {"us", 1'000},
                                                                              {"ms", 1'000'000},
                                                                              {"s", kSecond},
                                                                              {"m", 60 * kSecond},
                                                                              {"h", 3'600 * kSecond},
                                                                              {"d", 86'400 * kSecond}}};
  std::uint64_t total = 0;
  do {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789_"), text.size());
    const std::string_view name = text.substr(digits, text.find_first_of("0123456789", digits) - digits);
    const auto* unit = std::ranges::find(kUnits, name, &std::pair<std::string_view, std::uint64_t>::first);
    if (digits == 0 || unit == kUnits.end())
      throw Error("a duration is whole numbers with units (ns, us, ms, s, m, h, d), such as 5s or 1h30m");
    std::uint64_t part = 0;
    if (__builtin_mul_overflow(parse_whole_number(text.substr(0, digits)), unit->second, &part) ||
        __builtin_add_overflow(total, part, &total)) {
      throw Error("the duration is longer than 584 years");
    }
    text.remove_prefix(digits + name.size());
  } while (!text.empty());
  return total;
}

}  // namespace tally::cli
