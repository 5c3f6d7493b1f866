#include "tools/cli/bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using Rows = std::vector<Comparison>;
using BenchNames = std::vector<std::string>;

/// Empty if the collector ran on neither side.
std::string collection_text(const Comparison& row) {
  if (row.collection.value_or(0) + row.collection_before.value_or(0) == 0) return "";
  return fmt::format("{} instructions{}{}", with_separators(row.collection.value_or(0)),
                     row.collection_before ? ", and " + with_separators(*row.collection_before) + " before" : "",
                     row.is_due_to_collection ? ". That is the reason for the change" : "");
}

std::string full_name(const Comparison& row) {
  return printable(row.scope.empty() ? row.bench : row.bench + "::" + row.scope);
}

/// Such as "+170,000 in f (160,000 for pages)".
std::string function_text(const Change& change, char sign) {
  const std::string pages =
      change.page_instructions != 0 ? fmt::format(" ({} for pages)", with_separators(change.page_instructions)) : "";
  return fmt::format("{}{} in {}{}", sign, with_separators(change.instructions), printable(change.function), pages);
}

std::string as_text(const Rows& rows) {
  std::string text;
  for (const Comparison& row : rows) {
    text += row.scope.empty() ? fmt::format("Benchmark: {}\n  total:\n", printable(row.bench))
                              : fmt::format("  {} (scope):\n", printable(row.scope));
    for (std::size_t i = row.scope.empty() ? kInstructions : 0; i < kMetrics.size(); ++i) {
      text += fmt::format("    {}: {}{} ({})\n", kMetrics[i], with_separators(row.now[i]),
                          i > kInstructions ? " pages" : "", change_text(row, i));
    }
    if (row.is_rejected)
      text += fmt::format("    the call was rejected{}\n", row.is_newly_rejected ? ", and was not before" : "");
    if (row.cycles && row.cycles->total() != 0) text += fmt::format("    burnt {}\n", cycles_text(*row.cycles));
    if (const std::string collection = collection_text(row); !collection.empty())
      text += fmt::format("    garbage collection: {}\n", collection);
    text += causes_text(row);
    if (row.growth) text += fmt::format("    growth: {}\n", growth_text(*row.growth));
  }
  return text;
}

std::string markdown_items(const Comparison& row, const FunctionChanges& changes, char sign) {
  std::string items;
  for (const Change& change : changes)
    items += fmt::format("- {}: {}\n", markdown_text(full_name(row)), markdown_text(function_text(change, sign)));
  return items;
}

std::string as_markdown(const Rows& rows) {
  std::string text = "| Benchmark | Instructions | Heap pages | Stable pages | Cycles |\n|---|--:|--:|--:|--:|\n";
  std::string series;
  std::string collections;
  for (const Comparison& row : rows) {
    text += "| " + markdown_text(full_name(row)) + (row.is_rejected ? " (rejected)" : "");
    for (std::size_t i = kInstructions; i < kMetrics.size(); ++i)
      text += fmt::format(" | {} ({})", with_separators(row.now[i]), change_text(row, i));
    text += fmt::format(" | {} |\n", row.cycles ? with_separators(row.cycles->total()) : "");
    if (const std::string collection = collection_text(row); !collection.empty())
      collections += fmt::format("- {}: {}\n", markdown_text(full_name(row)), collection);
    if (row.growth) series += fmt::format("- {}: {}\n", markdown_text(full_name(row)), growth_text(*row.growth));
  }
  text += causes_markdown(rows);
  if (!collections.empty()) text += "\nGarbage collection:\n\n" + collections;
  if (!series.empty()) text += "\nGrowth:\n\n" + series;
  return text;
}

std::string as_csv(const Rows& rows, const std::string& costs) {
  std::string text = "status,name";
  for (const char* metric : kMetrics) text += fmt::format(",{0},{0}_change,{0}_percent", metric);
  text += ",cost_model\n";
  for (const Comparison& row : rows) {
    const std::string name = full_name(row);
    // A spreadsheet would take a cell that starts with one of these characters for a formula.
    std::string cell = name.find_first_of("=+-@") == 0 ? "'" : "";
    for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
    text += fmt::format("{},\"{}\"", name_of(row.verdict()), cell);
    for (std::size_t i = 0; i < kMetrics.size(); ++i) {
      const std::uint64_t before = row.before.value_or(Measurement{})[i];
      text += fmt::format(",{},{},{}", row.now[i],
                          row.before ? std::to_string(static_cast<std::int64_t>(row.now[i] - before)) : "",
                          before != 0 ? fmt::format("{:.2f}", percent_change(row.now[i], before)) : "");
    }
    text += "," + costs + "\n";
  }
  return text;
}

json::Value measurement_json(const Measurement& measurement) {
  json::Value metrics;
  for (std::size_t i = 0; i < kMetrics.size(); ++i) metrics[std::string(kMetrics[i])] = measurement[i];
  return metrics;
}

json::Value growth_json(const Growth& growth) {
  return {{"turns", growth.turns},
          {"shape", name_of(growth.shape)},
          {"per_turn", json::or_null(growth.per_turn)},
          {"turns_to_limit", json::or_null(growth.turns_to_limit)},
          {"turns_to_full_heap", json::or_null(growth.turns_to_full_heap)},
          {"is_rough", growth.is_rough},
          {"first_rejected_turn", json::or_null(growth.first_rejected_turn)}};
}

json::Value result_json(const Comparison& row) {
  const auto change = [](const Change& each) {
    return json::Value{{"function", each.function},
                       {"instructions", each.instructions},
                       {"page_instructions", each.page_instructions}};
  };
  json::Value result = {{"name", row.bench},
                        {"scope", json::text_or_null(row.scope)},
                        {"status", name_of(row.verdict())},
                        {"now", measurement_json(row.now)},
                        {"before", row.before ? measurement_json(*row.before) : json::Value()},
                        {"grown", json::list_of(row.grown, change)},
                        {"shrunk", json::list_of(row.shrunk, change)},
                        {"collection_instructions", json::or_null(row.collection)},
                        {"collection_instructions_before", json::or_null(row.collection_before)},
                        {"is_rejected", row.is_rejected},
                        {"is_due_to_collection", row.is_due_to_collection},
                        {"growth", row.growth ? growth_json(*row.growth) : json::Value()}};
  result.update(cycles_json(row.cycles));
  if (row.median_cycles) result["cycles"] = json::wide_number(*row.median_cycles);
  return result;
}

std::string as_json(const Rows& rows, const BenchNames& gone, const std::string& costs) {
  const json::Value report = {{"costs", costs}, {"results", json::list_of(rows, result_json)}, {"gone", gone}};
  return json::to_text(report, kJsonLayout) + "\n";
}

}  // namespace

std::string change_text(const Comparison& row, std::size_t metric) {
  if (!row.before) return "new";
  const double change = percent_change(row.now[metric], (*row.before)[metric]);
  if (change == 0) return "no change";
  if (std::isinf(change)) return "regressed from 0";
  if (row.verdicts[metric] == Verdict::unchanged) return fmt::format("{:+.2f}%, within noise", change);
  return fmt::format("{} by {:.2f}%", name_of(row.verdicts[metric]), std::abs(change));
}

std::string causes_text(const Comparison& row) {
  std::string text;
  for (const Change& change : row.grown) text += fmt::format("    grew: {}\n", function_text(change, '+'));
  for (const Change& change : row.shrunk) text += fmt::format("    shrank: {}\n", function_text(change, '-'));
  return text;
}

std::string causes_markdown(const Rows& rows) {
  std::string grown;
  std::string shrunk;
  for (const Comparison& row : rows) {
    grown += markdown_items(row, row.grown, '+');
    shrunk += markdown_items(row, row.shrunk, '-');
  }
  return (grown.empty() ? "" : "\nFunctions that grew:\n\n" + grown) +
         (shrunk.empty() ? "" : "\nFunctions that shrank:\n\n" + shrunk);
}

std::string summary(const Rows& rows, const BenchNames& gone, const std::string& costs) {
  std::map<std::string, Verdict> benches;
  for (const Comparison& row : rows) {
    if (row.scope.empty() || row.verdict() == Verdict::regressed) benches[row.bench] = row.verdict();
  }
  std::vector<std::string> counts;
  for (const Verdict verdict : {Verdict::regressed, Verdict::improved, Verdict::added, Verdict::unchanged}) {
    counts.push_back(
        fmt::format("{} {}", std::ranges::count_if(benches, [&](const auto& bench) { return bench.second == verdict; }),
                    name_of(verdict)));
  }
  if (!gone.empty()) counts.push_back(fmt::format("{} gone", gone.size()));
  return fmt::format("{} ({})\n", fmt::join(counts, ", "), costs);
}

std::string markdown_text(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~!@#$";
  std::string escaped;
  for (const char c : text) {
    if (kMarkup.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string report(const Rows& rows, const BenchNames& gone, const std::string& format, const std::string& costs) {
  if (format == "json") return as_json(rows, gone, costs);
  if (format == "csv") return as_csv(rows, costs);
  return (format == "markdown" ? as_markdown(rows) : as_text(rows)) + "\n" + summary(rows, gone, costs);
}

}  // namespace tally::cli
