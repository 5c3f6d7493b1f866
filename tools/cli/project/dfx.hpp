// Reads dfx.json, and what dfx has built and deployed for the network `local`.
#pragma once

#include "tools/cli/project/locate.hpp"

namespace tally::cli {

/// If `root` has a dfx.json without that canister, this adds the canisters that it has to `others`. Throws Error.
std::optional<Located> in_dfx_project(const std::string& name, const std::filesystem::path& root,
                                      std::vector<std::string>& others);

}  // namespace tally::cli
