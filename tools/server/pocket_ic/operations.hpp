// The operations under /instances/N/.
#pragma once

#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// `name` is the rest of the path, such as "update/tick". Gives JSON text, or throws Error.
std::string operate(Instance& instance, std::string_view name, std::string_view body);

}  // namespace tally::server
