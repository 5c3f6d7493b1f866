// Finds the files below the working folder that a suite has read its modules from.
#pragma once

#include "tools/cli/suite/calls.hpp"

namespace tally::cli {

/// By hash, with the nearest file first. Without `every_copy`, the search ends once each module has a file.
std::map<std::string, std::vector<std::filesystem::path>> find_module_files(const SuiteCalls& calls, bool every_copy);

}  // namespace tally::cli
