// Reads icp.yaml and canister.yaml, and what icp has built and deployed for the environment `local`.
#pragma once

#include "tools/cli/project/locate.hpp"

namespace tally::cli {

/// If `root` has an icp.yaml without that canister, this adds the canisters that it has to `others`. Throws Error.
std::optional<Located> in_icp_project(const std::string& name, const std::filesystem::path& root,
                                      std::vector<std::string>& others);

}  // namespace tally::cli
