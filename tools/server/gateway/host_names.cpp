#include "tools/server/gateway/host_names.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "tools/server/http/message.hpp"
#include "vm/support/file.hpp"

namespace tally::server {
namespace {

bool is_host_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string_view::npos;
}

std::optional<Principal> principal_named(std::string_view text) try {
  return Principal::from_text(text);
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

bool is_ip_address(std::string_view host) {
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string bare(is_bracketed ? host.substr(1, host.size() - 2) : host);
  in6_addr parsed{};
  return inet_pton(AF_INET, bare.c_str(), &parsed) == 1 || inet_pton(AF_INET6, bare.c_str(), &parsed) == 1;
}

HostNames::HostNames(const std::vector<std::string>& domains, std::string custom_domains_file)
    : custom_domains_file_(std::move(custom_domains_file)) {
  for (const std::string& domain : domains) {
    // `icp` names the address that it binds among the domains.
    if (is_ip_address(domain)) continue;
    domains_.push_back(lower_case(domain));
    if (!is_host_name(domains_.back())) throw Error(fmt::format("the domain '{:.100}' is not a host name", domain));
  }
}

std::optional<Destination> HostNames::resolve(std::string_view host) const {
  const auto is_domain = [&](std::string_view name) { return std::ranges::count(domains_, name) != 0; };
  // Any IP address is safe to serve: DNS rebinding lets a foreign page reach this machine only under a name.
  if (is_domain(host) || is_ip_address(host)) return Destination{};

  const std::size_t dot = std::min(host.find('.'), host.size());
  const std::string_view rest = host.substr(std::min(dot + 1, host.size()));
  if (const std::optional<Principal> canister = principal_named(host.substr(0, dot))) {
    constexpr std::string_view kRaw = "raw.";
    if (is_domain(rest)) return Destination{canister};
    if (rest.starts_with(kRaw) && is_domain(rest.substr(kRaw.size()))) return Destination{canister, true};
  }
  const std::map<std::string, Principal> custom = custom_domains();
  const auto found = custom.find(std::string(host));
  return found != custom.end() ? std::optional(Destination{found->second}) : std::nullopt;
}

/// `icp` writes the file in place, so a line may be unfinished. Such a line is passed over.
std::map<std::string, Principal> HostNames::custom_domains() const {
  constexpr std::size_t kFileBytes = 1 << 20;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(custom_domains_file_, ignored)) return {};
  const std::string text = lower_case(read_file(custom_domains_file_, kFileBytes));
  std::map<std::string, Principal> canisters;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');
    const std::optional<Principal> canister = parts.size() == 2 ? principal_named(trimmed(parts[1])) : std::nullopt;
    if (canister && is_host_name(parts[0])) canisters.emplace(parts[0], *canister);
  }
  return canisters;
}

}  // namespace tally::server
