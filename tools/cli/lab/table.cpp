#include "tools/cli/lab/table.hpp"

#include <fmt/core.h>

#include "tools/cli/lab/interval.hpp"
#include "vm/support/text.hpp"

namespace tally::cli::lab {
namespace {

std::string time_text(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} µs", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

/// The machine's speed drifts between trials, so the rows' own times could contradict their ratios.
double seconds_of(const Timings& timings, const Estimate& ratio) {
  return median(timings.baseline_seconds) * ratio.value;
}

std::string row_text(const Timings& timings, const Row& row) {
  if (row.ratios.empty()) return fmt::format("{:<11} {:>10}\n", row.mode.name, "not timed");
  const Estimate ratio = estimate_ratio(row.ratios);
  const std::string start =
      fmt::format("{:<11} {:>10} {:>8.3f}", row.mode.name, time_text(seconds_of(timings, ratio)), ratio.value);
  if (&row == timings.rows.data()) return start + "\n";
  const std::string interval =
      ratio.interval ? fmt::format("{:.3f} to {:.3f}", ratio.interval->low, ratio.interval->high) : "unknown";
  return fmt::format("{} {:>20} {:>7}\n", start, interval, row.ratios.size());
}

json::Value row_json(const Timings& timings, const Row& row) {
  json::Value json = {
      {"name", row.mode.name}, {"seconds", nullptr},      {"ratio", nullptr},           {"low", nullptr},
      {"high", nullptr},       {"instructions", nullptr}, {"trials", row.ratios.size()}};
  if (row.ratios.empty()) return json;
  const Estimate ratio = estimate_ratio(row.ratios);
  json["seconds"] = seconds_of(timings, ratio);
  json["ratio"] = ratio.value;
  json["instructions"] = row.mode.counts() ? timings.instructions : 0;
  if (ratio.interval) {
    json["low"] = ratio.interval->low;
    json["high"] = ratio.interval->high;
  }
  return json;
}

}  // namespace

std::string table_of(const Timings& timings, std::string_view title, Costs costs) {
  std::string text = fmt::format("{}: {} instructions ({})\n\n{:<11} {:>10} {:>8} {:>20} {:>7}\n", printable(title),
                                 with_separators(timings.instructions), name_of(costs), "mode", "time", "ratio",
                                 "95% interval", "trials");
  for (const Row& row : timings.rows) text += row_text(timings, row);
  return text;
}

json::Value json_of(const Timings& timings, Costs costs) {
  return {{"instructions", timings.instructions},
          {"costs", name_of(costs)},
          {"rows", json::list_of(timings.rows, [&](const Row& row) { return row_json(timings, row); })}};
}

}  // namespace tally::cli::lab
