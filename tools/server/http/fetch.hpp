// Makes a canister's HTTPS outcall for real.
#pragma once

#include "tally/http.hpp"

namespace tally::server {

/// Blocks for up to 30 seconds. Whatever goes wrong is an HttpFailure.
HttpAnswer fetch(const HttpRequest& outcall) noexcept;

}  // namespace tally::server
