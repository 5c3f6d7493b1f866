// The local network's stand-in for Internet Identity: a page that signs a test user in to the site that has opened it.
#pragma once

#include "tools/server/http/message.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// Throws Error.
Reply serve_sign_in(Instance& instance, const Request& request);

}  // namespace tally::server
