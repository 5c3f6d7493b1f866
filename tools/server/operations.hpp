// The operations under /instances/N/.
#pragma once

#include "tools/server/instance.hpp"

namespace tally::server {

/// Takes the rest of the path, such as "update/tick". Throws HttpError if there is none of that name.
Operation find_operation(std::string_view name);

}  // namespace tally::server
