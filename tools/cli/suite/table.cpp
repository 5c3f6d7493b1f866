#include "tools/cli/suite/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "vm/support/text_table.hpp"

namespace tally::cli {
namespace {

constexpr std::array<const char*, 3> kColumns{"least", "median", "most"};
constexpr const char* kSum = "all";

/// Of an even number, the median is the lower of the middle two, so that it is what some call did cost.
template <typename Number>
std::array<Number, kColumns.size()> spread_of(const std::vector<SuiteCall>& calls, Number SuiteCall::*amount) {
  std::vector<Number> amounts(calls.size());
  std::ranges::transform(calls, amounts.begin(), amount);
  std::ranges::sort(amounts);
  return {amounts.front(), amounts[(amounts.size() - 1) / 2], amounts.back()};
}

BenchResult result_of(const std::vector<SuiteCall>& calls) {
  const auto instructions = spread_of(calls, &SuiteCall::instructions);
  const auto heap = spread_of(calls, &SuiteCall::heap_growth_bytes);
  const auto stable = spread_of(calls, &SuiteCall::stable_growth_bytes);
  const auto at = [&](std::size_t column) {
    return Measurement{calls.size(), instructions[column], heap[column] / kWasmPageBytes,
                       stable[column] / kWasmPageBytes};
  };
  SuiteCall all;
  for (const SuiteCall& call : calls) {
    all.instructions += call.instructions;
    all.heap_growth_bytes += call.heap_growth_bytes;
    all.stable_growth_bytes += call.stable_growth_bytes;
  }
  const Measurement sum{calls.size(), all.instructions, all.heap_growth_bytes / kWasmPageBytes,
                        all.stable_growth_bytes / kWasmPageBytes};
  return {.total = at(1),
          .scopes = {{kSum, sum}, {kColumns[0], at(0)}, {kColumns[2], at(2)}},
          .median_cycles = spread_of(calls, &SuiteCall::cycles)[1]};
}

/// The comparisons of one method.
struct MethodRow {
  std::array<const Comparison*, kColumns.size()> columns;
  const Comparison* sum;

  [[nodiscard]] const Comparison& median() const { return *columns[1]; }
  [[nodiscard]] Verdict verdict() const {
    const Verdict of_columns = std::ranges::max(columns, {}, &Comparison::verdict)->verdict();
    return sum->before ? std::max(of_columns, sum->verdict()) : of_columns;
  }
  [[nodiscard]] std::string status() const { return verdict() != Verdict::unchanged ? name_of(verdict()) : ""; }
  [[nodiscard]] std::string calls() const { return with_separators(median().now[0]); }
  [[nodiscard]] std::string cycles() const { return with_separators(median().median_cycles.value_or(0)); }
  [[nodiscard]] std::string amount(std::size_t column) const {
    return with_separators(columns.at(column)->now[kInstructions]);
  }
  /// Such as "(+12.00%)". Empty if there is none.
  [[nodiscard]] std::string change(std::size_t column) const {
    const Comparison& each = *columns.at(column);
    const double change = each.before ? percent_change(each.now[kInstructions], (*each.before)[kInstructions]) : 0;
    if (change == 0) return "";
    return std::isinf(change) ? "(from 0)" : fmt::format("({:+.2f}%)", change);
  }
  /// What the table does not show: changes in the growth of the memories, and in the sum if that alone has changed.
  [[nodiscard]] std::vector<std::string> other_changes() const {
    std::vector<std::string> changes;
    const auto add = [&](const Comparison& each, std::string_view which, std::size_t metric) {
      if (!each.before || each.verdicts.at(metric) == Verdict::unchanged) return;
      changes.push_back(fmt::format("{} {}: {}{} ({})", which, kMetrics.at(metric),
                                    with_separators(each.now.at(metric)), metric != kInstructions ? " pages" : "",
                                    change_text(each, metric)));
    };
    for (std::size_t metric = kInstructions; metric < kMetrics.size(); ++metric) {
      for (std::size_t column = 0; metric != kInstructions && column < kColumns.size(); ++column)
        add(*columns.at(column), kColumns.at(column), metric);
      const auto agrees = [&](const Comparison* each) { return each->verdicts.at(metric) == sum->verdicts.at(metric); };
      if (std::ranges::none_of(columns, agrees)) add(*sum, "all calls'", metric);
    }
    return changes;
  }
};

/// `compare` gives each total, and then its three scopes.
std::vector<MethodRow> by_method(const std::vector<Comparison>& rows) {
  std::vector<MethodRow> methods;
  for (std::size_t i = 0; i < rows.size(); i += 4)
    methods.push_back({{&rows.at(i + 2), &rows[i], &rows.at(i + 3)}, &rows.at(i + 1)});
  return methods;
}

std::string table_text(const std::vector<MethodRow>& methods, bool shows_status) {
  TextTable table(methods, methods.size());
  table.column("calls", &MethodRow::calls);
  for (std::size_t column = 0; column < kColumns.size(); ++column) {
    table.column(kColumns.at(column), [&](const MethodRow& row) { return row.amount(column); });
    table.column(
        "", [&](const MethodRow& row) { return row.change(column); }, true);
  }
  table.column("cycles", &MethodRow::cycles);
  if (shows_status) table.column("", &MethodRow::status, true);
  return table.text(
      "method", [](const MethodRow& row) { return row.median().bench; }, false);
}

std::string details_text(const MethodRow& row) {
  std::string text;
  for (const std::string& change : row.other_changes()) text += fmt::format("  {}\n", change);
  if (const std::string causes = causes_text(row.median()); !causes.empty()) text += "  in the mean call:\n" + causes;
  return text.empty() ? "" : fmt::format("\n{}:\n{}", row.median().bench, text);
}

std::string methods_markdown(const std::vector<MethodRow>& methods) {
  std::string text = "| Method | Calls | Least | Median | Most | Cycles | |\n|---|--:|--:|--:|--:|--:|---|\n";
  std::string others;
  for (const MethodRow& row : methods) {
    const std::string name = markdown_text(row.median().bench);
    text += fmt::format("| {} | {}", name, row.calls());
    for (std::size_t column = 0; column < kColumns.size(); ++column)
      text += fmt::format(" | {}{}{}", row.amount(column), row.change(column).empty() ? "" : " ", row.change(column));
    text += fmt::format(" | {} | {} |\n", row.cycles(), row.status());
    for (const std::string& change : row.other_changes())
      others += fmt::format("- {}: {}\n", name, markdown_text(change));
  }
  return others.empty() ? text : text + "\nOther changes:\n\n" + others;
}

}  // namespace

Results results_of(const SuiteCalls& calls, const std::map<std::string, std::string>& names) {
  std::map<std::string, std::vector<SuiteCall>> rows;
  for (const auto& [label, canister] : calls.canisters) {
    for (const auto& [method, made] : canister.calls)
      std::ranges::copy(made, std::back_inserter(rows[names.at(label) + '.' + method]));
  }
  Results results;
  for (const auto& [name, made] : rows) results.benches[name] = result_of(made);
  return results;
}

void add_functions(Results& results, const Profile& profile) {
  for (const MethodShare& share : profile.functions_by_method()) {
    const auto found = results.benches.find(share.method);
    if (found == results.benches.end()) continue;
    BenchResult& result = found->second;
    const std::uint64_t calls = result.total[0];
    if (!result.pages) result.pages.emplace();
    if (share.innermost >= calls) result.functions[share.function] = share.innermost / calls;
    if (share.page_instructions >= calls) (*result.pages)[share.function] = share.page_instructions / calls;
  }
}

void forget_sums_of_other_calls(Results& saved, const Results& now) {
  for (const auto& [name, result] : now.benches) {
    const auto old = saved.benches.find(name);
    if (old != saved.benches.end() && old->second.total[0] != result.total[0]) old->second.scopes.erase(kSum);
  }
}

std::string report_methods(const std::vector<Comparison>& rows, const std::vector<std::string>& gone,
                           const std::string& format, const std::string& costs) {
  if (format == "json" || format == "csv") return report(rows, gone, format, costs);
  const std::vector<MethodRow> methods = by_method(rows);
  std::vector<Comparison> verdicts;
  for (const MethodRow& row : methods)
    verdicts.emplace_back(Comparison{row.median().bench, ""}).verdicts.fill(row.verdict());
  const std::string end = "\n" + summary(verdicts, gone, costs);
  if (format == "markdown") return methods_markdown(methods) + causes_markdown(rows) + end;
  std::string text = table_text(methods, true);
  for (const MethodRow& row : methods) text += details_text(row);
  return text + end;
}

std::string methods_text(const Results& results) {
  const std::vector<Comparison> rows = compare(results, {}, 0);
  return table_text(by_method(rows), false);
}

json::Value methods_json(const Results& results) {
  return json::list_of(results.benches, [](const auto& bench) {
    const auto& [name, result] = bench;
    const std::size_t dot = name.find('.');
    return json::Value{{"canister", name.substr(0, dot)},
                       {"method", name.substr(dot + 1)},
                       {"calls", result.total[0]},
                       {kColumns[0], result.scopes.at(kColumns[0])[kInstructions]},
                       {kColumns[1], result.total[kInstructions]},
                       {kColumns[2], result.scopes.at(kColumns[2])[kInstructions]},
                       {"cycles", json::wide_number(result.median_cycles.value_or(0))}};
  });
}

}  // namespace tally::cli
