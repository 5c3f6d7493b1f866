// The tables of a profile, for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text.hpp"

namespace tally::profile {
namespace {

/// Page charges come from few places.
constexpr std::size_t kMostPageRows = 5;

/// The first few rows, with numbers aligned to the right and a name at the end.
template <typename Row>
class Table {
 public:
  using Cell = std::function<std::string(const Row&)>;

  Table(const std::vector<Row>& rows, std::size_t most) : rows_(rows), lines_(std::min(rows.size(), most) + 1) {}

  /// Adds a column, unless all of its cells are empty.
  void column(const std::string& heading, const Cell& cell) {
    std::vector<std::string> cells{heading};
    for (std::size_t row = 1; row < lines_.size(); ++row) cells.push_back(cell(rows_[row - 1]));
    if (std::all_of(cells.begin() + 1, cells.end(), [](const std::string& text) { return text.empty(); })) return;
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < lines_.size(); ++row) lines_[row] += fmt::format("{:>{}}  ", cells[row], width);
  }

  void number(const std::string& heading, u64 Row::*amount) {
    column(heading, [&](const Row& row) { return with_separators(row.*amount); });
  }

  void number_and_share(const std::string& heading, u64 Row::*amount, u64 whole) {
    number(heading, amount);
    column("", [&](const Row& row) { return fmt::format("{:.1f}%", percent(row.*amount, whole)); });
  }

  /// Begins with a blank line. Without rows it is empty.
  [[nodiscard]] std::string text(const std::string& heading, const Cell& name) const {
    const std::size_t shown = lines_.size() - 1;
    if (shown == 0) return "";
    std::string text = '\n' + lines_[0] + heading + '\n';
    for (std::size_t row = 0; row < shown; ++row) text += lines_[row + 1] + name(rows_[row]) + '\n';
    if (shown < rows_.size()) text += fmt::format("and {} more\n", with_separators(rows_.size() - shown));
    return text;
  }

 private:
  const std::vector<Row>& rows_;
  std::vector<std::string> lines_;
};

std::string growth(u64 bytes) { return bytes == 0 ? "" : with_separators(bytes / 1024) + " KiB"; }

std::string difference(u64 before, u64 after) {
  if (before == after) return "0";
  return after > before ? '+' + with_separators(after - before) : '-' + with_separators(before - after);
}

std::string relative_difference(u64 before, u64 after) {
  if (before == after) return "";
  if (before == 0) return "new";
  return after == 0 ? "gone" : fmt::format("{:+.1f}%", percent(after, before) - 100);
}

std::string heading(const Stacks& stacks) {
  std::string text = fmt::format("{} instructions in {} message{}", with_separators(stacks.instructions()),
                                 with_separators(stacks.messages()), stacks.messages() == 1 ? "" : "s");
  if (const std::optional<Cycles> cost = stacks.cycles()) {
    text += *cost == 0 ? ", no cycles (queries are free)" : fmt::format(", {} cycles", with_separators(*cost));
  }
  return text + '\n';
}

std::string of_canisters(const Stacks& stacks, const std::string& canisters) {
  return stacks.programs().size() > 1 ? " (" + canisters + ")" : "";
}

std::string function_table(const Stacks& stacks, const std::vector<FunctionCost>& functions, std::size_t rows) {
  Table table(functions, rows);
  table.number_and_share("self", &FunctionCost::self, stacks.instructions());
  table.number_and_share("total", &FunctionCost::total, stacks.instructions());
  table.column("calls", [](const FunctionCost& row) { return row.inlined ? "inlined" : with_separators(row.calls); });
  table.column("heap", [](const FunctionCost& row) { return growth(row.heap_growth_bytes); });
  table.column("stable", [](const FunctionCost& row) { return growth(row.stable_growth_bytes); });
  return table.text("function",
                    [&](const FunctionCost& row) { return row.name + of_canisters(stacks, row.canisters); });
}

std::string line_table(const Stacks& stacks, const std::vector<LineCost>& lines, std::size_t rows) {
  if (stacks.files().empty()) return "";
  Table table(lines, rows);
  table.number_and_share("self", &LineCost::self, stacks.instructions());
  table.number_and_share("total", &LineCost::total, stacks.instructions());
  return table.text("line", [](const LineCost& row) {
    return row.line == 0 ? row.file : fmt::format("{}:{} in {}", row.file, row.line, row.function);
  });
}

std::string page_table(const Stacks& stacks, const std::vector<PageCost>& pages, std::size_t rows) {
  Table table(pages, std::min(rows, kMostPageRows));
  table.number_and_share("page charges", &PageCost::instructions, stacks.instructions());
  table.column("memory", [](const PageCost& row) { return row.stable ? "stable" : "heap"; });
  table.number("accessed", &PageCost::accessed);
  table.number("written", &PageCost::written);
  return table.text("first by",
                    [&](const PageCost& row) { return row.function + of_canisters(stacks, row.canisters); });
}

std::string change_table(const std::vector<FunctionChange>& changes, std::size_t rows, const std::string& heading) {
  Table table(changes, rows);
  table.column("self", [](const FunctionChange& row) { return difference(row.self_before, row.self); });
  table.column("", [](const FunctionChange& row) { return relative_difference(row.self_before, row.self); });
  table.number("before", &FunctionChange::self_before);
  table.number("now", &FunctionChange::self);
  table.column("total", [](const FunctionChange& row) { return difference(row.total_before, row.total); });
  return table.text(heading, [](const FunctionChange& row) { return row.name; });
}

std::string comparison(const Profile& profile, u64 before, std::size_t rows) {
  const u64 after = profile.instructions();
  std::string text = fmt::format("\nthe baseline took {} instructions: ", with_separators(before));
  text += before == after ? "no change\n"
                          : fmt::format("{} ({})\n", difference(before, after), relative_difference(before, after));
  std::vector<FunctionChange> grown;
  std::vector<FunctionChange> shrunk;
  for (const FunctionChange& change : profile.changes()) {
    if (change.self > change.self_before) grown.push_back(change);
    if (change.self < change.self_before) shrunk.push_back(change);
  }
  return text + change_table(grown, rows, "grew") + change_table(shrunk, rows, "shrank");
}

}  // namespace

std::string tables(const Profile& profile, const Stacks& stacks, std::optional<u64> instructions_before,
                   std::size_t rows) {
  std::string text = heading(stacks) + function_table(stacks, profile.functions(), rows) +
                     line_table(stacks, profile.lines(), rows) + page_table(stacks, profile.pages(), rows);
  if (instructions_before) text += comparison(profile, *instructions_before, rows);
  const std::vector<std::string> notes = profile.notes();
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += "note: " + note + '\n';
  return text;
}

}  // namespace tally::profile
