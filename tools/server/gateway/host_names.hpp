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
  /// Whether it is `id.ai.DOMAIN`, where pages expect Internet Identity.
  bool is_for_identity = false;
};

bool is_ip_address(std::string_view host);
/// Whether a browser takes it for this machine, as it does all that ends in `.localhost`.
bool is_on_loopback(std::string_view host);
/// The canister that the host's first label names, as `ID` or `ANYTHING--ID`.
std::optional<Principal> canister_in_host(std::string_view host);

class HostNames {
 public:
  /// `localhost` is always among the domains. The file, if one is named, has lines of the form HOST:CANISTER, and may
  /// change or appear at any time. Throws Error for a domain that is no host name.
  HostNames(const std::vector<std::string>& domains, std::string custom_domains_file);

  /// Takes a host in lower case. Gives nothing if it is not the gateway's.
  [[nodiscard]] std::optional<Destination> resolve(std::string_view host) const;
  /// For a host that does not resolve: a sentence on what may have been meant.
  [[nodiscard]] std::string advice_for(std::string_view host) const;
  /// Whether the user has named this very host, as a domain or an address, and it is not one of loopback.
  [[nodiscard]] bool is_named(std::string_view host) const;
  /// What the file has now.
  [[nodiscard]] std::map<std::string, Principal> custom_domains() const;

 private:
  [[nodiscard]] bool is_domain(std::string_view name) const;

  std::vector<std::string> domains_{"localhost"};
  /// As in a URL.
  std::vector<std::string> addresses_;
  std::string custom_domains_file_;
};

}  // namespace tally::server
