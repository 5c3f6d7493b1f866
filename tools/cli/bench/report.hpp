// A comparison of results, as text for people and for programs.
#pragma once

#include "tools/cli/bench/comparison.hpp"

namespace tally::cli {

/// `gone` has the saved benchmarks that should have run and did not. `format` is text, markdown, csv or json.
std::string report(const std::vector<Comparison>& rows, const std::vector<std::string>& gone, const std::string& format,
                   const std::string& costs);

// Parts of it, for reports of another shape.

/// Such as "regressed by 3.00%". These are canbench's words, which scripts search for.
std::string change_text(const Comparison& row, std::size_t metric);
/// Indented lines, or Markdown's lists, of the functions that grew and shrank.
std::string causes_text(const Comparison& row);
std::string causes_markdown(const std::vector<Comparison>& rows);
/// The last line, which counts the benchmarks by verdict.
std::string summary(const std::vector<Comparison>& rows, const std::vector<std::string>& gone,
                    const std::string& costs);
/// Escapes whatever Markdown would act on.
std::string markdown_text(std::string_view text);

}  // namespace tally::cli
