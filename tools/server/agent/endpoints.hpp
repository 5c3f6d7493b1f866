// The HTTPS interface of the specification, through which agents call canisters and read certified state.
#pragma once

#include "tools/server/http/message.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// The largest request that a replica reads.
inline constexpr std::size_t kAgentRequestBytes = 5 << 20;

/// The root key, in DER. It is the same in every instance.
ByteView root_key();

/// The path begins with "api/". A failure is a reply too, with its cause as text.
Reply serve_agent(Instance& instance, std::string_view method, std::string_view path, ByteView body);

}  // namespace tally::server
