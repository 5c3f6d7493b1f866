// The laboratory's findings as a table, and as JSON.
#pragma once

#include "runtime/json/writer.hpp"
#include "tools/cli/lab/experiment.hpp"

namespace tally::cli::lab {

/// Both need one trial at least.
std::string table_of(const Findings& findings, std::string_view title, Costs costs);
json::Value json_of(const Findings& findings, Costs costs);

}  // namespace tally::cli::lab
