#include "tools/server/http/peer.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

namespace tally::server {
namespace {

/// One end of a connection. An IPv4 address is kept as IPv6 maps it.
struct End {
  in6_addr address{};
  std::uint16_t port = 0;

  [[nodiscard]] bool is_ipv4() const { return IN6_IS_ADDR_V4MAPPED(&address); }

  /// As the kernel's table of IPv4 or of IPv6 sockets writes it.
  [[nodiscard]] std::string text(bool as_ipv4) const {
    const std::span<const std::uint32_t> words = address.s6_addr32;
    return fmt::format("{:08X}:{:04X}", fmt::join(as_ipv4 ? words.last(1) : words, ""), port);
  }
};

End end_of(int socket, decltype(&getpeername) get_name) {
  sockaddr_in6 name{};
  socklen_t size = sizeof name;
  if (get_name(socket, reinterpret_cast<sockaddr*>(&name), &size) != 0) return {};
  End end{name.sin6_addr, ntohs(name.sin6_port)};
  if (name.sin6_family == AF_INET) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, &name, sizeof ipv4);
    end.address = {};
    end.address.s6_addr32[2] = htonl(0xffff);
    end.address.s6_addr32[3] = ipv4.sin_addr.s_addr;
  }
  return end;
}

/// The user of the socket on this machine that goes from `own` to `other`, if there is one.
std::optional<uid_t> user_of_socket(const End& own, const End& other) {
  for (const bool as_ipv4 : {true, false}) {
    if (as_ipv4 && !own.is_ipv4()) continue;
    const std::string ends = fmt::format(" {} {} ", own.text(as_ipv4), other.text(as_ipv4));
    std::ifstream table(as_ipv4 ? "/proc/net/tcp" : "/proc/net/tcp6");
    for (std::string line; std::getline(table, line);) {
      const std::size_t at = line.find(ends);
      if (at == std::string::npos) continue;
      std::istringstream columns(line.substr(at + ends.size()));
      std::string skipped;
      uid_t user = 0;
      std::uint64_t inode = 0;
      // A socket that its process has closed has no inode, and is listed as root's.
      if (columns >> skipped >> skipped >> skipped >> skipped >> user >> skipped >> inode && inode != 0) return user;
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_from_own_user(const Request& request) {
  const std::optional<uid_t> user =
      user_of_socket(end_of(request.socket, getpeername), end_of(request.socket, getsockname));
  return user == geteuid() || user == 0;
}

bool is_from_this_machine(const Request& request) {
  constexpr std::array kMarksOfProxy{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via"};
  const bool is_passed_on =
      std::ranges::any_of(kMarksOfProxy, [&](const char* name) { return request.header(name) != nullptr; });
  const End peer = end_of(request.socket, getpeername);
  constexpr std::uint8_t kLoopbackNetwork = 127;
  const bool is_local =
      peer.is_ipv4() ? peer.address.s6_addr[12] == kLoopbackNetwork : IN6_IS_ADDR_LOOPBACK(&peer.address);
  return is_local && !is_passed_on && is_loopback(request.host());
}

bool has_hung_up(const Request& request) {
  pollfd connection{request.socket, POLLRDHUP, 0};
  return poll(&connection, 1, 0) > 0;
}

}  // namespace tally::server
