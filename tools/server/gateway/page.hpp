// The gateway's own page: the canisters, and their latest executions.
#pragma once

#include "tools/server/gateway/host_names.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

inline constexpr std::string_view kProfilePath = "/profile";

/// A canister's link is its id, a dot and `authority`.
std::string network_page(Instance& instance, const HostNames& names, std::string_view authority);

}  // namespace tally::server
