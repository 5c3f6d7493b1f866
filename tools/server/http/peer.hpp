// Who is at the other end of a connection.
#pragma once

#include "tools/server/http/message.hpp"

namespace tally::server {

/// Whether the request was made on this machine. One that a proxy or a tunnel here has passed on was not.
bool is_from_this_machine(const Request& request);

/// Whether a process of this machine made it that has the server's own user, or root.
bool is_from_own_user(const Request& request);

/// Whether nobody waits for its reply any more.
bool has_hung_up(const Request& request);

}  // namespace tally::server
