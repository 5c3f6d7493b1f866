// The table of a suite's methods, as results of benchmarks and as text.
#pragma once

#include "runtime/json/writer.hpp"
#include "tally/profile.hpp"
#include "tools/cli/bench/report.hpp"
#include "tools/cli/suite/calls.hpp"

namespace tally::cli {

/// A benchmark CANISTER.METHOD for each method. Its total has the medians of its calls, and it has the scopes "least",
/// "most" and, for their sum, "all".
Results results_of(const SuiteCalls& calls, const std::map<std::string, std::string>& names);
/// Gives each benchmark what its functions cost in the mean call. The profile must have all the calls.
void add_functions(Results& results, const Profile& profile);
/// The sum shows a rise in any call, and not only in three. But it means nothing beside that of more calls, or fewer.
void forget_sums_of_other_calls(Results& saved, const Results& now);

/// As `report`, with a row for each method in text and in Markdown.
std::string report_methods(const std::vector<Comparison>& rows, const std::vector<std::string>& gone,
                           const std::string& format, const std::string& costs);
/// These two compare with nothing.
std::string methods_text(const Results& results);
json::Value methods_json(const Results& results);

}  // namespace tally::cli
