// The route that is tally's own: what an instance has run, and what that has cost.
#pragma once

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// Gives a mark of this moment, and all since the mark that the request has, if it has one.
std::string list_executions(Instance& instance, const Json& request);

}  // namespace tally::server
