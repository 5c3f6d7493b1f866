// The laboratory's timings as a table, and as JSON.
#pragma once

#include "runtime/json/writer.hpp"
#include "tools/cli/lab/experiment.hpp"

namespace tally::cli::lab {

/// Both need one trial at least.
std::string table_of(const Timings& timings, std::string_view title, Costs costs);
json::Value json_of(const Timings& timings, Costs costs);

}  // namespace tally::cli::lab
