// A table for a terminal.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "vm/support/integers.hpp"
#include "vm/support/text.hpp"

namespace tally {

/// Zero for a whole of zero.
inline double percent(u64 part, u64 whole) {
  return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

/// The first few rows, with numbers aligned to the right and a name at the end.
template <typename Row>
class TextTable {
 public:
  using Cell = std::function<std::string(const Row&)>;

  TextTable(const std::vector<Row>& rows, std::size_t most) : rows_(rows), lines_(std::min(rows.size(), most) + 1) {}

  /// Adds a column, unless all of its cells are empty.
  void column(const std::string& heading, const Cell& cell, bool is_text = false) {
    std::vector<std::string> cells{heading};
    for (std::size_t row = 1; row < lines_.size(); ++row) cells.push_back(cell(rows_[row - 1]));
    if (std::all_of(cells.begin() + 1, cells.end(), [](const std::string& text) { return text.empty(); })) return;
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < lines_.size(); ++row)
      lines_[row] += fmt::format(fmt::runtime(is_text ? "{:<{}}  " : "{:>{}}  "), cells[row], width);
  }

  template <typename Base>
  void number(const std::string& heading, u64 Base::*amount) {
    column(heading, [&](const Row& row) { return with_separators(row.*amount); });
  }
  /// Zeros are left blank.
  template <typename Base>
  void number_if_any(const std::string& heading, u64 Base::*amount) {
    column(heading, [&](const Row& row) { return row.*amount != 0 ? with_separators(row.*amount) : ""; });
  }
  template <typename Base>
  void number_and_share(const std::string& heading, u64 Base::*amount, u64 whole) {
    number(heading, amount);
    column("", [&](const Row& row) { return fmt::format("{:.1f}%", percent(row.*amount, whole)); });
  }

  /// Begins with a blank line. Without rows it is empty.
  [[nodiscard]] std::string text(const std::string& heading, const Cell& name, bool counts_rest) const {
    const std::size_t shown = lines_.size() - 1;
    if (shown == 0) return "";
    std::string text = '\n' + lines_[0] + heading + '\n';
    for (std::size_t row = 0; row < shown; ++row) text += lines_[row + 1] + name(rows_[row]) + '\n';
    if (counts_rest && shown < rows_.size())
      text += fmt::format("and {} more\n", with_separators(rows_.size() - shown));
    return text;
  }

 private:
  const std::vector<Row>& rows_;
  std::vector<std::string> lines_;
};

}  // namespace tally
