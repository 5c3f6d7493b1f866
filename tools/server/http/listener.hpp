// A port that speaks HTTP. One thread watches all its connections, and a worker serves each request once it is whole.
#pragma once

#include <memory>

#include "tools/server/http/activity.hpp"
#include "tools/server/http/message.hpp"

namespace tally::server {

/// What a port serves. An exception from `admit` or `serve` becomes a refusal.
class Site {
 public:
  virtual ~Site() = default;

  /// Sees a request before its body, and gives the most bytes that the body may have. It must not block.
  [[nodiscard]] virtual std::size_t admit(const Request& head) const = 0;
  /// Names what the request may have to wait for. Only so many that have the same name are served at once.
  [[nodiscard]] virtual std::string lane(const Request& /*request*/) const { return ""; }
  /// It is called on any number of threads at once.
  virtual Reply serve(Request request) = 0;
  [[nodiscard]] virtual Reply refusal(const HttpError& error) const = 0;
};

struct Address {
  /// An IPv4 or IPv6 address.
  std::string ip = "127.0.0.1";
  /// Zero for any free one.
  std::uint16_t port = 0;
};

class Listener {
 public:
  /// Listens at once. The site and the activity outlast it. Throws Error.
  Listener(const Address& address, Site& site, Activity& activity);
  /// Closes the port, and waits for the requests that are being served.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace tally::server
