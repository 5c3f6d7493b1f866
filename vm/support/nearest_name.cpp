// Guesses which name a mistyped word was meant to be.
#include <algorithm>
#include <numeric>
#include <vector>

#include "vm/support/text.hpp"

namespace tally {
namespace {

/// The time grows with the product of two lengths, and a module chooses its own names.
constexpr std::size_t kLongestCompared = 100;
constexpr std::size_t kShortestPrefix = 3;

/// In lower case and without separators, so that `getUser` is `get_user`.
std::string folded(std::string_view name) {
  std::string letters;
  for (const char c : name.substr(0, kLongestCompared)) {
    if (c != '_' && c != '-') letters += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return letters;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. Row i of the usual
/// table holds the distances from the first i letters of `a` to each beginning of `b`, and three rows are kept.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (is_swap) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest_name(std::string_view word, std::span<const std::string_view> names) {
  const std::string typed = folded(word);
  std::optional<std::string_view> nearest;
  std::size_t least = std::string::npos;
  for (const std::string_view name : names) {
    const std::string meant = folded(name);
    const std::size_t distance = edit_distance(typed, meant);
    const bool is_near = distance <= std::max(typed.size(), meant.size()) / 3 ||
                         (typed.size() >= kShortestPrefix && meant.starts_with(typed));
    if (!is_near || distance >= least) continue;
    nearest = name;
    least = distance;
  }
  return nearest;
}

}  // namespace tally
