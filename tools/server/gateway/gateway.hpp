// What a gateway's port serves: the agent's interface, canisters' sites, and a page of its own.
#pragma once

#include <stop_token>

#include "tools/server/gateway/host_names.hpp"
#include "tools/server/http/listener.hpp"
#include "tools/server/instance/instance.hpp"

namespace tally::server {

/// Browsers keep origins apart, so each canister has a host of its own, and no canister's content has the
/// origin of the network's page.
class Gateway : public Site {
 public:
  /// `topology` gives the JSON that PocketIC has for it, within an operation.
  Gateway(std::shared_ptr<Instance> instance, HostNames names, std::string (*topology)(Instance&));

  [[nodiscard]] std::size_t admit(const Request& head) const override;
  [[nodiscard]] std::string lane(const Request& request) const override;
  Reply serve(Request request) override;
  [[nodiscard]] Reply refusal(const HttpError& error) const override { return Reply::text(error.status, error.what()); }
  /// Requests that wait for an update give up within a second.
  void stop_waiting() { stop_.request_stop(); }

 private:
  Reply serve_api(const Request& request);
  [[nodiscard]] bool has_local_origin(const Request& request) const;
  Reply serve_site(const Destination& destination, Request request);
  Reply serve_identity(Destination destination, Request request);
  Reply serve_own_host(Request request);

  std::shared_ptr<Instance> instance_;
  HostNames names_;
  std::string (*topology_)(Instance&);
  std::stop_source stop_;
};

}  // namespace tally::server
