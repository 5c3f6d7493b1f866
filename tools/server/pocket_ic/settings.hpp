// The request that creates an instance.
#pragma once

#include "tools/server/instance/settings.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// Throws Error for what is invalid, or what tally does not offer.
InstanceSettings read_settings(const Json& request, Role role);

/// The time between rounds that a request for live mode asks for.
std::chrono::milliseconds artificial_delay(const Json& config);
/// `setting` is the one that asked for them.
[[noreturn]] void refuse_system_canisters(std::string_view setting);

}  // namespace tally::server
