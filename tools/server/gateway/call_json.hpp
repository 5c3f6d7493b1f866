// Calls as the network's page reads them. network_page/data.js describes this JSON.
#pragma once

#include "runtime/json/writer.hpp"
#include "tools/server/calls/call_log.hpp"

namespace tally::server {

std::string changes_text(const CallChanges& changes, std::uint64_t identity_of_log);
/// Without `shows_data`, it lacks the argument, the reply and the prints.
json::Value details_json(const CallRow& row, bool shows_data);

}  // namespace tally::server
