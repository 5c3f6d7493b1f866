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

bool is_on_loopback(std::string_view host) { return is_loopback(host) || host.ends_with(".localhost"); }

std::optional<Principal> canister_in_host(std::string_view host) {
  const std::string_view label = host.substr(0, host.find('.'));
  const std::size_t dashes = label.rfind("--");
  return principal_named(dashes == std::string_view::npos ? label : label.substr(dashes + 2));
}

HostNames::HostNames(const std::vector<std::string>& domains, std::string custom_domains_file)
    : custom_domains_file_(std::move(custom_domains_file)) {
  for (const std::string& domain : domains) {
    if (is_ip_address(domain)) {
      const bool lacks_brackets = domain.find(':') != std::string::npos && !domain.starts_with('[');
      // `icp` names the address that it binds among the domains, and that may stand for all addresses.
      if (domain != "0.0.0.0" && domain != "::")
        addresses_.push_back(lower_case(lacks_brackets ? '[' + domain + ']' : domain));
      continue;
    }
    domains_.push_back(lower_case(domain));
    if (!is_host_name(domains_.back())) throw Error(fmt::format("the domain '{:.100}' is not a host name", domain));
  }
}

bool HostNames::is_domain(std::string_view name) const { return std::ranges::count(domains_, name) != 0; }

bool HostNames::is_named(std::string_view host) const {
  return !is_on_loopback(host) && (is_domain(host) || std::ranges::count(addresses_, host) != 0);
}

std::string HostNames::advice_for(std::string_view host) const {
  const std::size_t dot = host.find('.');
  const std::string_view label = host.substr(0, dot);
  const bool is_below_ours =
      std::ranges::any_of(domains_, [&](const std::string& domain) { return host.ends_with('.' + domain); });
  if (!is_below_ours) return "To have it served, start the network with that name as a --domain.";
  for (const auto& [name, canister] : custom_domains()) {
    if (name.starts_with(std::string(label) + '.')) return fmt::format("The canister of that name is at {}.", name);
  }
  if (label.ends_with("-cai") && !canister_in_host(host))
    return "Its first part is no canister's id, so it may be mistyped.";
  return "A canister's is ID.localhost, or NAME.local.localhost once `icp` has deployed it.";
}

std::optional<Destination> HostNames::resolve(std::string_view host) const {
  // Any IP address is safe to serve: DNS rebinding lets a foreign page reach this machine only under a name.
  if (is_domain(host) || is_ip_address(host)) return Destination{};

  const std::size_t dot = std::min(host.find('.'), host.size());
  const std::string_view rest = host.substr(std::min(dot + 1, host.size()));
  if (const std::optional<Principal> canister = canister_in_host(host)) {
    constexpr std::string_view kRaw = "raw.";
    if (is_domain(rest)) return Destination{canister};
    if (rest.starts_with(kRaw) && is_domain(rest.substr(kRaw.size()))) return Destination{canister, true};
  }
  constexpr std::string_view kIdentity = "id.ai.";
  if (host.starts_with(kIdentity) && is_domain(host.substr(kIdentity.size())))
    return Destination{.is_for_identity = true};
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
