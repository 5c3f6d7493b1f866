#include "tools/server/pocket_ic/gateways.hpp"

#include "tools/server/pocket_ic/subnets.hpp"

namespace tally::server {
namespace {

Address address_in(const Json& config) {
  Address address;
  if (optional_member(config, "ip_addr") != nullptr) address.ip = text_member(config, "ip_addr");
  if (optional_member(config, "port") != nullptr)
    address.port = static_cast<std::uint16_t>(number_member(config, "port", 0xffff));
  return address;
}

HostNames names_in(const Json& config) {
  constexpr const char* kFile = "domain_custom_provider_local_file";
  std::vector<std::string> domains;
  if (optional_member(config, "domains") != nullptr) {
    for (const Json& domain : list_member(config, "domains")) {
      if (!domain.is_string()) mistyped("domains", "a list of strings");
      domains.push_back(domain.get<std::string>());
    }
  }
  return {domains, optional_member(config, kFile) != nullptr ? path_member(config, kFile) : ""};
}

std::string topology_text(Instance& instance) { return to_text(describe_topology(instance)); }

}  // namespace

Gateways::Running::Running(const std::shared_ptr<Instance>& instance, HostNames names, const Address& address,
                           Activity& activity)
    : site(instance, std::move(names), topology_text), listener(address, site, activity) {}

Json Gateways::start(const Json& config, std::uint64_t instance_id, const std::shared_ptr<Instance>& instance) {
  if (optional_member(config, "https_config") != nullptr) refuse_feature("HTTPS on a gateway (https_config)");
  auto gateway = std::make_unique<Running>(instance, names_in(config), address_in(config), activity_);
  gateway->instance_id = instance_id;
  if (const Json* domains = optional_member(config, "domains")) gateway->domains = *domains;
  const std::uint16_t port = gateway->listener.port();
  const std::lock_guard lock(mutex_);
  const std::uint64_t id = started_;
  ++started_;
  running_[id] = std::move(gateway);
  return {{"instance_id", id}, {"port", port}};
}

void Gateways::stop(std::uint64_t id) {
  std::unique_lock lock(mutex_);
  // The gateway is destroyed after the lock is released, since its destructor waits for its requests.
  const auto gateway = running_.extract(id);
  lock.unlock();
  if (gateway) gateway.mapped()->site.stop_waiting();
}

void Gateways::stop_all_of(std::uint64_t instance_id) {
  std::vector<std::uint64_t> ids;
  std::unique_lock lock(mutex_);
  for (const auto& [id, gateway] : running_) {
    if (gateway->instance_id == instance_id) ids.push_back(id);
  }
  lock.unlock();
  for (const std::uint64_t id : ids) stop(id);
}

Json Gateways::list() {
  const std::lock_guard lock(mutex_);
  Json details = Json::array();
  for (const auto& [id, gateway] : running_) {
    details.push_back({{"instance_id", id},
                       {"port", gateway->listener.port()},
                       {"forward_to", {{"PocketIcInstance", gateway->instance_id}}},
                       {"domains", gateway->domains},
                       {"https_config", nullptr}});
  }
  return details;
}

}  // namespace tally::server
