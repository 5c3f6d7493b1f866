#include "tools/cli/lab/table.hpp"

#include <fmt/core.h>

#include "tally/text.hpp"
#include "tools/cli/lab/interval.hpp"
#include "tools/cli/report.hpp"

namespace tally::cli::lab {
namespace {

std::string time_text(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} µs", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

/// The machine's speed drifts between trials, so the rows' own times could contradict their ratios.
double seconds_of(const Findings& findings, const Estimate& ratio) {
  return median(findings.baseline_seconds) * ratio.value;
}

std::string row_text(const Findings& findings, const Row& row) {
  if (row.ratios.empty()) return fmt::format("{:<11} {:>10}\n", row.mode.name, "not timed");
  const Estimate ratio = estimate_ratio(row.ratios);
  const std::string start =
      fmt::format("{:<11} {:>10} {:>8.3f}", row.mode.name, time_text(seconds_of(findings, ratio)), ratio.value);
  if (&row == findings.rows.data()) return start + "\n";
  const std::string interval =
      ratio.interval ? fmt::format("{:.3f} to {:.3f}", ratio.interval->low, ratio.interval->high) : "unknown";
  return fmt::format("{} {:>20} {:>7}\n", start, interval, row.ratios.size());
}

std::string row_json(const Findings& findings, const Row& row) {
  std::string measured = R"("seconds": null, "ratio": null, "low": null, "high": null, "instructions": null)";
  if (!row.ratios.empty()) {
    const Estimate ratio = estimate_ratio(row.ratios);
    const std::string interval =
        ratio.interval ? fmt::format(R"("low": {}, "high": {})", ratio.interval->low, ratio.interval->high)
                       : R"("low": null, "high": null)";
    measured = fmt::format(R"("seconds": {}, "ratio": {}, {}, "instructions": {})", seconds_of(findings, ratio),
                           ratio.value, interval, row.mode.counts() ? findings.instructions : 0);
  }
  return fmt::format(R"({{"name": "{}", {}, "trials": {}}})", row.mode.name, measured, row.ratios.size());
}

}  // namespace

std::string table_of(const Findings& findings, std::string_view title, Costs costs) {
  std::string text = fmt::format("{}: {} instructions ({})\n\n{:<11} {:>10} {:>8} {:>20} {:>7}\n", printable(title),
                                 with_separators(findings.instructions), name_of(costs), "mode", "time", "ratio",
                                 "95% interval", "trials");
  for (const Row& row : findings.rows) text += row_text(findings, row);
  return text;
}

std::string json_of(const Findings& findings, Costs costs) {
  return fmt::format(R"({{"instructions": {}, "costs": "{}", "rows": {}}})", findings.instructions, name_of(costs),
                     json_list(findings.rows, [&](const Row& row) { return row_json(findings, row); }));
}

}  // namespace tally::cli::lab
