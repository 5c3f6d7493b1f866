// The service over HTTP, on loopback alone.
#pragma once

#include <chrono>
#include <memory>

#include "tools/server/service.hpp"

namespace tally::server {

class HttpServer {
 public:
  /// Listens at once, on any free port if `port` is 0. Throws Error.
  HttpServer(Service& service, int port);
  ~HttpServer();

  [[nodiscard]] int port() const;
  /// Zero while a request is being served.
  [[nodiscard]] std::chrono::steady_clock::duration idle_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally::server
