// The HTTP gateway protocol: answers an HTTP request with what a canister's `http_request` says.
#pragma once

#include <stop_token>

#include "tools/server/gateway/host_names.hpp"
#include "tools/server/http/message.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// The destination has a canister. Throws HttpError if that fails, or gives a response that the network would refuse.
/// A stop ends the wait for an update, which may take minutes.
Reply serve_from_canister(Instance& instance, const Destination& destination, Request request,
                          const std::stop_token& stop);

}  // namespace tally::server
