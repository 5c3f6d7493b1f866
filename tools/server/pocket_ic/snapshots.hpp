// The operations that move a canister snapshot to or from a folder.
#pragma once

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

std::string canister_snapshot_download(Instance& instance, const Json& request);
std::string canister_snapshot_upload(Instance& instance, const Json& request);

}  // namespace tally::server
