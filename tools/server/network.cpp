#include "tools/server/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/server/agent/endpoints.hpp"
#include "vm/support/file.hpp"
#include "vm/support/text.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

std::string kinds_text() {
  std::string text;
  for (const KindOfSubnet& kind : subnet_kinds()) text += fmt::format("{}{}", text.empty() ? "" : ", ", kind.key);
  std::ranges::replace(text, '_', '-');
  return text;
}

Json subnet_config_set(const std::vector<std::string>& names) {
  if (names.empty()) return {{"application", {Json::object()}}};
  Json set;
  for (const std::string& name : names) {
    std::string key = name;
    std::ranges::replace(key, '-', '_');
    const auto kind = std::ranges::find_if(subnet_kinds(), [&](const KindOfSubnet& each) { return each.key == key; });
    if (kind == subnet_kinds().end())
      throw Error(fmt::format("--subnet: there is no kind of subnet '{:.100}'. The kinds are {}", name, kinds_text()));
    Json config = Json::object();
    if (kind->kind == SubnetKind::cloud_engine) config["cost_schedule"] = "Free";
    if (kind->is_named()) {
      set[key] = config;
    } else {
      set[key].push_back(config);
    }
  }
  return set;
}

Json instance_request(const NetworkOptions& options) {
  Json gateway{{"ip_addr", options.gateway.ip}, {"port", options.gateway.port}, {"domains", options.domains}};
  if (!options.status_folder.empty())
    gateway["domain_custom_provider_local_file"] = (fs::path(options.status_folder) / "custom-domains.txt").string();
  Json request{{"subnet_config_set", subnet_config_set(options.subnets)},
               {"mainnet_nns_subnet_id", true},
               {"initial_time", {{"AutoProgress", {{"artificial_delay_ms", options.artificial_delay_ms}}}}},
               {"http_gateway_config", gateway}};
  if (!options.state_folder.empty()) request["state_dir"] = options.state_folder;
  return request;
}

}  // namespace

Json start_network(Service& service, const NetworkOptions& options) {
  return service.create_instance(instance_request(options), Role::local_network);
}

std::uint16_t gateway_port(const Json& network) { return network["http_gateway_info"]["port"]; }

void write_status(const fs::path& folder, const Json& network, std::uint16_t control_port) {
  const Principal default_id = principal_member(network["topology"]["default_effective_canister_id"], "canister_id");
  const Json status{{"v", "1"},
                    {"instance_id", network["instance_id"]},
                    {"config_port", control_port},
                    {"gateway_port", gateway_port(network)},
                    {"root_key", to_hex(root_key())},
                    {"default_effective_canister_id", default_id.text()},
                    {"supported_features", {"custom-domains"}}};
  std::error_code reported_by_the_write;
  fs::create_directories(folder, reported_by_the_write);
  // `icp` waits for the end of the line.
  write_file(folder / "status.json", to_text(status) + "\n");
}

}  // namespace tally::server
