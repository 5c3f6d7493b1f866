// A comparison of results, as text for people and for programs.
#pragma once

#include "tools/cli/bench/comparison.hpp"

namespace tally::cli {

/// `gone` has the saved benchmarks that should have run and did not. `format` is text, markdown, csv or json.
std::string report(const std::vector<Comparison>& rows, const std::vector<std::string>& gone, const std::string& format,
                   const std::string& costs);

}  // namespace tally::cli
