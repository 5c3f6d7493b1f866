#include "tools/cli/bench/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "vm/support/common_names.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

using Rows = std::vector<Comparison>;
using BenchNames = std::vector<std::string>;

constexpr std::size_t kFunctionsShown = 5;

const char* name_of(Verdict verdict) {
  return std::array{"unchanged", "improved", "regressed", "new"}.at(static_cast<std::size_t>(verdict));
}

/// Infinite for a rise from zero.
double percent(std::uint64_t now, std::uint64_t before) {
  return now == before ? 0
                       : 100 * (static_cast<double>(now) - static_cast<double>(before)) / static_cast<double>(before);
}

Comparison judged(Comparison row, double noise_percent) {
  for (std::size_t i = 0; i < kMetrics.size(); ++i) {
    const double change = row.before ? percent(row.now[i], (*row.before)[i]) : 0;
    if (!row.before) {
      row.verdicts[i] = Verdict::added;
    } else if (std::abs(change) > noise_percent) {
      row.verdicts[i] = change > 0 ? Verdict::regressed : Verdict::improved;
    }
  }
  return row;
}

/// What Motoko's compiler calls a closure, such as `$lambda` for `put::$lambda#2`, and `$k` for `put::$k` or `$k/19`.
/// Any other function keeps its name.
std::string closure_kind(const std::string& name) {
  const std::size_t separator = name.rfind("::");
  const std::string last = name.substr(separator != std::string::npos ? separator + 2 : 0);
  const std::string kind = last.substr(0, last.find_first_of("#/"));
  return kind.starts_with('$') || kind == "anon_async" ? kind : name;
}

/// Older files have closures under the compiler's names, without the methods that they belong to.
bool lacks_owners(const Functions& saved) {
  return std::ranges::any_of(saved, [](const auto& function) {
    const std::string& name = function.first;
    return name == "$lambda" || name == "anon_async" || (name.starts_with('$') && name.find('/') != std::string::npos);
  });
}

Functions with_closures_joined(const Functions& functions) {
  Functions joined;
  for (const auto& [name, self] : functions) joined[closure_kind(name)] += self;
  return joined;
}

/// What each function is answerable for, and the part of that which is pages.
struct Shares {
  Functions all;
  Functions pages{};
};

/// The shares of `result`, in the terms that the saved results can be compared in.
Shares shares_of(const BenchResult& result, const BenchResult& saved) {
  if (lacks_owners(saved.functions)) return {with_closures_joined(result.functions)};
  if (!saved.pages || !result.pages) return {result.functions};
  Shares shares{result.functions, *result.pages};
  for (const char* memory : {"[heap pages]", "[stable pages]"}) shares.all.erase(memory);
  for (const auto& [function, charges] : shares.pages) shares.all[function] += charges;
  return shares;
}

/// Gives both sides the names that they have in common.
void match_names(Shares& saved, Shares& measured) {
  const auto names_in = [](const Shares& side) {
    std::set<std::string> names;
    for (const auto& [name, instructions] : side.all) names.insert(name);
    return names;
  };
  const auto rename = [](Shares& side, const std::map<std::string, std::string>& names) {
    for (Functions* part : {&side.all, &side.pages}) {
      for (const auto& [name, instructions] : std::exchange(*part, {})) (*part)[names.at(name)] += instructions;
    }
  };
  const CommonNames common = common_names(names_in(saved), names_in(measured));
  rename(saved, common.before);
  rename(measured, common.now);
}

/// An older file has the interpreter's functions where there are now those of JavaScript.
bool lacks_names(const Functions& functions) {
  const auto is_unnamed = [](const auto& function) { return function.first.starts_with("func["); };
  return 2 * static_cast<std::size_t>(std::ranges::count_if(functions, is_unnamed)) > functions.size();
}

void compare_collection(Comparison& total, const BenchResult& result, const BenchResult& old, double noise_percent) {
  total.collection_before = old.collection;
  if (!old.collection || !result.collection || total.verdicts[kInstructions] == Verdict::unchanged) return;
  const auto rest = [](const BenchResult& side, std::uint64_t collection) {
    return side.total[kInstructions] - std::min(collection, side.total[kInstructions]);
  };
  const double change = percent(rest(result, *result.collection), rest(old, *old.collection));
  total.is_due_to_collection =
      (total.verdicts[kInstructions] == Verdict::regressed ? change : -change) <= noise_percent;
}

/// Empty if the collector ran on neither side.
std::string collection_text(const Comparison& row) {
  if (row.collection.value_or(0) + row.collection_before.value_or(0) == 0) return "";
  return fmt::format("{} instructions{}{}", with_separators(row.collection.value_or(0)),
                     row.collection_before ? ", and " + with_separators(*row.collection_before) + " before" : "",
                     row.is_due_to_collection ? ". That is the reason for the change" : "");
}

FunctionChanges largest_rises(const Shares& from, const Shares& to) {
  const auto rise = [&](Functions Shares::*part, const std::string& function) {
    const auto amount = [&](const Functions& functions) {
      return functions.contains(function) ? functions.at(function) : 0;
    };
    return amount(to.*part) - std::min(amount(to.*part), amount(from.*part));
  };
  FunctionChanges rises;
  for (const auto& [function, self] : to.all) {
    if (const std::uint64_t whole = rise(&Shares::all, function); whole != 0)
      rises.push_back({function, whole, std::min(whole, rise(&Shares::pages, function))});
  }
  std::ranges::stable_sort(rises, std::greater{}, &Change::instructions);
  rises.resize(std::min(rises.size(), kFunctionsShown));
  return rises;
}

/// In canbench's words, which scripts search for.
std::string change_text(const Comparison& row, std::size_t metric) {
  if (!row.before) return "new";
  const double change = percent(row.now[metric], (*row.before)[metric]);
  if (change == 0) return "no change";
  if (std::isinf(change)) return "regressed from 0";
  if (row.verdicts[metric] == Verdict::unchanged) return fmt::format("{:+.2f}%, within noise", change);
  return fmt::format("{} by {:.2f}%", name_of(row.verdicts[metric]), std::abs(change));
}

std::string full_name(const Comparison& row) {
  return printable(row.scope.empty() ? row.bench : row.bench + "::" + row.scope);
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

/// Such as "+170,000 in f (160,000 for pages)".
std::string change_text(const Change& change, char sign) {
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
    for (const Change& change : row.grown) text += fmt::format("    grew: {}\n", change_text(change, '+'));
    for (const Change& change : row.shrunk) text += fmt::format("    shrank: {}\n", change_text(change, '-'));
    if (row.growth) text += fmt::format("    growth: {}\n", growth_text(*row.growth));
  }
  return text;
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

std::string markdown_items(const Comparison& row, const FunctionChanges& changes, char sign) {
  std::string items;
  for (const Change& change : changes)
    items += fmt::format("- {}: {}\n", markdown_text(full_name(row)), markdown_text(change_text(change, sign)));
  return items;
}

std::string as_markdown(const Rows& rows) {
  std::string text = "| Benchmark | Instructions | Heap pages | Stable pages | Cycles |\n|---|--:|--:|--:|--:|\n";
  std::string grown;
  std::string shrunk;
  std::string series;
  std::string collections;
  for (const Comparison& row : rows) {
    text += "| " + markdown_text(full_name(row)) + (row.is_rejected ? " (rejected)" : "");
    for (std::size_t i = kInstructions; i < kMetrics.size(); ++i)
      text += fmt::format(" | {} ({})", with_separators(row.now[i]), change_text(row, i));
    text += fmt::format(" | {} |\n", row.cycles ? with_separators(row.cycles->total()) : "");
    grown += markdown_items(row, row.grown, '+');
    shrunk += markdown_items(row, row.shrunk, '-');
    if (const std::string collection = collection_text(row); !collection.empty())
      collections += fmt::format("- {}: {}\n", markdown_text(full_name(row)), collection);
    if (row.growth) series += fmt::format("- {}: {}\n", markdown_text(full_name(row)), growth_text(*row.growth));
  }
  if (!grown.empty()) text += "\nFunctions that grew:\n\n" + grown;
  if (!shrunk.empty()) text += "\nFunctions that shrank:\n\n" + shrunk;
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
                          before != 0 ? fmt::format("{:.2f}", percent(row.now[i], before)) : "");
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
  return result;
}

std::string as_json(const Rows& rows, const BenchNames& gone, const std::string& costs) {
  const json::Value report = {{"costs", costs}, {"results", json::list_of(rows, result_json)}, {"gone", gone}};
  return json::to_text(report, kJsonLayout) + "\n";
}

}  // namespace

/// More calls of a scope are not a cost in themselves.
Verdict Comparison::verdict() const {
  return is_newly_rejected ? Verdict::regressed : *std::max_element(verdicts.begin() + kInstructions, verdicts.end());
}

Rows compare(const Results& now, const Results& before, double noise_percent) {
  Rows rows;
  for (const auto& [name, result] : now.benches) {
    const BenchResult* old = before.benches.contains(name) ? &before.benches.at(name) : nullptr;
    Comparison& total = rows.emplace_back(
        judged({name, "", result.total, old != nullptr ? std::optional(old->total) : std::nullopt}, noise_percent));
    total.cycles = result.cycles;
    total.growth = result.growth;
    total.collection = result.collection;
    total.is_rejected = result.is_rejected;
    total.is_newly_rejected = result.is_rejected && old != nullptr && old->pages && !old->is_rejected;
    if (old != nullptr) compare_collection(total, result, *old, noise_percent);
    if (old != nullptr && !old->functions.empty() && lacks_names(old->functions) == lacks_names(result.functions)) {
      Shares saved = shares_of(*old, *old);
      Shares measured = shares_of(result, *old);
      match_names(saved, measured);
      if (total.verdicts[kInstructions] == Verdict::regressed) total.grown = largest_rises(saved, measured);
      if (total.verdicts[kInstructions] == Verdict::improved) total.shrunk = largest_rises(measured, saved);
    }
    for (const auto& [scope, measurement] : result.scopes) {
      const bool is_known = old != nullptr && old->scopes.contains(scope);
      rows.push_back(judged({name, scope, measurement, is_known ? std::optional(old->scopes.at(scope)) : std::nullopt},
                            noise_percent));
    }
  }
  return rows;
}

std::string report(const Rows& rows, const BenchNames& gone, const std::string& format, const std::string& costs) {
  if (format == "json") return as_json(rows, gone, costs);
  if (format == "csv") return as_csv(rows, costs);
  return (format == "markdown" ? as_markdown(rows) : as_text(rows)) + "\n" + summary(rows, gone, costs);
}

}  // namespace tally::cli
