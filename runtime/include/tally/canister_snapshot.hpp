// Loading a canister's snapshot, as dfx, icp and PocketIC download it to a folder.
#pragma once

#include <filesystem>

#include "tally/subnet.hpp"

namespace tally {

/// Gives the canister the snapshot's module and state in place of its own, and moves the clock up to the snapshot's
/// time. It runs the messages that are queued. Throws Error, and then leaves the subnet as it was.
void load_canister_snapshot(Subnet& subnet, const Principal& canister, const std::filesystem::path& folder);

}  // namespace tally
