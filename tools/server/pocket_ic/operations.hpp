// The operations under /instances/N/.
#pragma once

#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// Gives JSON text, or throws Error.
using Operation = std::string (*)(Instance& instance, const Json& request);

/// Takes the rest of the path, such as "update/tick". Throws HttpError if there is none of that name.
Operation find_operation(std::string_view name);

}  // namespace tally::server
