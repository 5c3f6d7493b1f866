// The operations that list HTTPS outcalls and answer them with mocks.
#pragma once

#include "tools/server/instance/instance.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

std::string get_canister_http(Instance& instance, const Json& request);
std::string mock_canister_http(Instance& instance, const Json& request);
std::string mock_flexible_canister_http(Instance& instance, const Json& request);

}  // namespace tally::server
