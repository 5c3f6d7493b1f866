// The gateway's own pages: the network's, the profile so far, and each call's.
#pragma once

#include <stop_token>

#include "tools/server/gateway/host_names.hpp"
#include "tools/server/http/message.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

struct PageSource {
  Instance& instance;
  const HostNames& hosts;
  /// A canister's host is its id, a dot and this.
  std::string authority;
  std::stop_token stop;
};

bool is_own_page(std::string_view path);
/// As Site::lane. The page queues neither behind the calls that it shows, nor behind their profiles.
std::string lane_of_path(std::string_view path);
/// Throws HttpError.
Reply serve_own_page(const PageSource& source, const Request& request);

}  // namespace tally::server
