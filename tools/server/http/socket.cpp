#include "tools/server/http/socket.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

namespace tally::server {

ListeningSocket::ListeningSocket(const Address& address) {
  constexpr int kBacklog = 1024;
  addrinfo wanted{};
  wanted.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.ip.c_str(), std::to_string(address.port).c_str(), &wanted, &found) != 0)
    throw Error(fmt::format("'{:.100}' is not an IP address", address.ip));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  descriptor_ = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int yes = 1;
  if (descriptor_ >= 0 && setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
      bind(descriptor_, found->ai_addr, found->ai_addrlen) == 0 && listen(descriptor_, kBacklog) == 0)
    return;
  const std::string cause = std::strerror(errno);
  close(descriptor_);
  // PocketIC's clients know the failure by its first words.
  throw Error(fmt::format("Failed to bind to address {}:{}: {}", address.ip, address.port, cause));
}

ListeningSocket::~ListeningSocket() { close(descriptor_); }

std::uint16_t ListeningSocket::port() const {
  // Addresses of both families have their port in the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

void ListeningSocket::refuse_new_connections() const { shutdown(descriptor_, SHUT_RDWR); }

}  // namespace tally::server
