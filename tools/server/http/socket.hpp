// A socket that listens. It is made here and not by the HTTP library, which would not say why it cannot have a port.
#pragma once

#include "tools/server/http/listener.hpp"

namespace tally::server {

class ListeningSocket {
 public:
  /// Throws Error.
  explicit ListeningSocket(const Address& address);
  ~ListeningSocket();
  ListeningSocket(const ListeningSocket&) = delete;
  ListeningSocket& operator=(const ListeningSocket&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint16_t port() const;
  void refuse_new_connections() const;

 private:
  int descriptor_ = -1;
};

}  // namespace tally::server
