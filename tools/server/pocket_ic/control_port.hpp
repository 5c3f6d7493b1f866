// The port of PocketIC's routes. They can read and write folders, so it is on loopback alone, and closed to browsers.
#pragma once

#include "tools/server/http/listener.hpp"
#include "tools/server/pocket_ic/service.hpp"

namespace tally::server {

class ControlPort : private Site {
 public:
  /// Listens at once, on any free port if `port` is 0. Throws Error.
  ControlPort(Service& service, std::uint16_t port)
      : service_(service), listener_({.port = port}, *this, service.activity()) {}

  [[nodiscard]] std::uint16_t port() const { return listener_.port(); }

 private:
  [[nodiscard]] std::size_t admit(const Request& head) const override;
  [[nodiscard]] std::string lane(const Request& request) const override;
  Reply serve(Request request) override;
  [[nodiscard]] Reply refusal(const HttpError& error) const override { return json_error(error); }

  Service& service_;
  Listener listener_;
};

}  // namespace tally::server
