#include "tools/cli/bench/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "vm/support/common_names.hpp"

namespace tally::cli {
namespace {

using Rows = std::vector<Comparison>;

constexpr std::size_t kFunctionsShown = 5;

Comparison judged(Comparison row, double noise_percent) {
  for (std::size_t i = 0; i < kMetrics.size(); ++i) {
    const double change = row.before ? percent_change(row.now[i], (*row.before)[i]) : 0;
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
  const double change = percent_change(rest(result, *result.collection), rest(old, *old.collection));
  total.is_due_to_collection =
      (total.verdicts[kInstructions] == Verdict::regressed ? change : -change) <= noise_percent;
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

}  // namespace

double percent_change(std::uint64_t now, std::uint64_t before) {
  return now == before ? 0
                       : 100 * (static_cast<double>(now) - static_cast<double>(before)) / static_cast<double>(before);
}

const char* name_of(Verdict verdict) {
  return std::array{"unchanged", "improved", "regressed", "new"}.at(static_cast<std::size_t>(verdict));
}

/// More calls of a scope are not a cost in themselves.
Verdict Comparison::verdict() const {
  return is_newly_rejected ? Verdict::regressed : *std::max_element(verdicts.begin() + kInstructions, verdicts.end());
}

Rows compare(const Results& now, const Results& before, double noise_percent) {
  Rows rows;
  for (const auto& [name, result] : now.benches) {
    const BenchResult* old = before.benches.contains(name) ? &before.benches.at(name) : nullptr;
    const std::size_t first = rows.size();
    rows.push_back(
        judged({name, "", result.total, old != nullptr ? std::optional(old->total) : std::nullopt}, noise_percent));
    for (const auto& [scope, measurement] : result.scopes) {
      const bool is_known = old != nullptr && old->scopes.contains(scope);
      rows.push_back(judged({name, scope, measurement, is_known ? std::optional(old->scopes.at(scope)) : std::nullopt},
                            noise_percent));
    }
    const auto has_part_that = [&](Verdict verdict) {
      return std::ranges::any_of(std::span(rows).subspan(first),
                                 [&](const Comparison& row) { return row.verdicts[kInstructions] == verdict; });
    };
    Comparison& total = rows[first];
    total.median_cycles = result.median_cycles;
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
      if (has_part_that(Verdict::regressed)) total.grown = largest_rises(saved, measured);
      if (has_part_that(Verdict::improved)) total.shrunk = largest_rises(measured, saved);
    }
  }
  return rows;
}

}  // namespace tally::cli
