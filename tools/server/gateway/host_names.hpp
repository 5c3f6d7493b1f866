// The host names that a gateway serves, and the canisters that they stand for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tally/principal.hpp"

namespace tally::server {

struct Destination {
  /// Empty for the gateway's own host.
  std::optional<Principal> canister{};
  /// Whether the canister's responses are passed on unverified.
  bool is_raw = false;
};

bool is_ip_address(std::string_view host);

class HostNames {
 public:
  /// `localhost` is always among the domains. The file, if one is named, has lines of the form HOST:CANISTER, and may
  /// change or appear at any time. Throws Error for a domain that is no host name.
  HostNames(const std::vector<std::string>& domains, std::string custom_domains_file);

  /// Takes a host in lower case. Gives nothing if it is not the gateway's.
  [[nodiscard]] std::optional<Destination> resolve(std::string_view host) const;
  /// What the file has now.
  [[nodiscard]] std::map<std::string, Principal> custom_domains() const;

 private:
  std::vector<std::string> domains_{"localhost"};
  std::string custom_domains_file_;
};

}  // namespace tally::server
