// A downloaded canister snapshot in the place of a module.
#pragma once

#include "runtime/json/writer.hpp"
#include "tally/subnet.hpp"
#include "tools/cli/project/locate.hpp"

namespace tally::cli {

/// Empty if `path` is not a snapshot's folder. Throws Error if it is one that is unfinished or damaged.
std::optional<Located> locate_snapshot(const std::filesystem::path& path);

/// Both throw Error for an installation that a snapshot cannot serve.
void refuse_init_argument_if_snapshot(const Located& place);
void check_snapshot_mode(const Subnet& subnet, const Principal& canister, InstallMode mode);

/// What `tally inspect` adds about a snapshot: lines of text, or a JSON object.
std::string snapshot_text(const std::filesystem::path& folder);
json::Value snapshot_json(const std::filesystem::path& folder);

}  // namespace tally::cli
