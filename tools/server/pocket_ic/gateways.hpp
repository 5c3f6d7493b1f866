// The gateways that a server has open, by their ids.
#pragma once

#include <map>

#include "tools/server/gateway/gateway.hpp"
#include "tools/server/pocket_ic/wire.hpp"

namespace tally::server {

/// Safe on any number of threads.
class Gateways {
 public:
  explicit Gateways(Activity& activity) : activity_(activity) {}

  /// Takes PocketIC's settings of a gateway, and gives its id and port in PocketIC's form. Throws Error.
  Json start(const Json& config, std::uint64_t instance_id, const std::shared_ptr<Instance>& instance);
  /// Does nothing if it has stopped already.
  void stop(std::uint64_t id);
  void stop_all_of(std::uint64_t instance_id);
  Json list();

 private:
  struct Running {
    Running(const std::shared_ptr<Instance>& instance, HostNames names, const Address& address, Activity& activity);

    Gateway site;
    Listener listener;
    std::uint64_t instance_id = 0;
    Json domains;
  };

  Activity& activity_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Running>> running_;
  std::uint64_t started_ = 0;
};

}  // namespace tally::server
