#include "tools/server/http.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <thread>

namespace tally::server {
namespace {

using Clock = std::chrono::steady_clock;

/// After unzipping.
constexpr std::size_t kRequestBytes = std::size_t{32} << 20;
constexpr std::size_t kBlobBytes = std::size_t{1} << 30;
constexpr int kBacklog = 1024;

/// A client keeps its connections open, so a fixed pool would leave a later one waiting.
class ThreadPerConnection : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> serve) override { std::thread(std::move(serve)).detach(); }
  void shutdown() override {}
};

/// The library's own queue of five would drop the connections of a client that opens a dozen at once.
class Listener : public httplib::Server {
 public:
  void lengthen_backlog() { ::listen(svr_sock_, kBacklog); }
};

bool is_loopback(std::string_view authority) {
  const std::string_view host =
      authority.substr(0, authority.starts_with('[') ? authority.find(']') + 1 : authority.find(':'));
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

/// A browser sends one of the first two with a page's request, and the page's own host after DNS rebinding.
bool may_be_from_a_page(const httplib::Request& request) {
  return request.has_header("Origin") || request.has_header("Sec-Fetch-Site") ||
         !is_loopback(request.get_header_value("Host"));
}

void send(httplib::Response& response, const Reply& reply) {
  response.status = reply.status;
  // With its charset named, the library does not take the time to compress it.
  response.set_content(reply.body, "application/json; charset=utf-8");
}

}  // namespace

struct HttpServer::State {
  void serve(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader* read) {
    ++active;
    const std::size_t most = request.path.starts_with("/blobstore") ? kBlobBytes : kRequestBytes;
    std::string body;
    std::size_t size = 0;
    const bool has_body =
        read != nullptr && (request.has_header("Content-Length") || request.has_header("Transfer-Encoding"));
    // What is too much is still read, for a while, so that the client gets to see the answer.
    const bool is_whole =
        !has_body || (!request.is_multipart_form_data() && (*read)([&](const char* data, std::size_t length) {
          size += length;
          if (size <= most) body.append(data, length);
          return size <= most + kBlobBytes;
        }));
    if (may_be_from_a_page(request)) {
      send(response, Reply::error(403,
                                  "tally-server takes no request that a web page could send: it has an Origin, or a "
                                  "Host that is not loopback"));
    } else if (size > most) {
      send(response, Reply::error(413, fmt::format("the request has more than {} bytes", most)));
    } else if (!is_whole) {
      send(response, Reply::error(400, "the request's body cannot be read"));
    } else {
      send(response, service.handle(request.method, request.path, std::move(body)));
    }
    last_request = Clock::now();
    --active;
  }

  Service& service;
  Listener listener{};
  int port = 0;
  std::atomic<int> active = 0;
  std::atomic<Clock::time_point> last_request = Clock::now();
  std::thread acceptor{};
};

HttpServer::HttpServer(Service& service, int port) : state_(new State{service}) {
  State& state = *state_;
  Listener& listener = state.listener;
  listener.new_task_queue = [] { return new ThreadPerConnection; };
  listener.set_tcp_nodelay(true)
      .set_keep_alive_max_count(~std::size_t{0})
      .set_keep_alive_timeout(600)
      .set_write_timeout(60)
      .set_read_timeout(60);
  // Not the library's SO_REUSEPORT, under which two servers could share a port.
  listener.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  const auto without_body = [&state](const httplib::Request& request, httplib::Response& response) {
    state.serve(request, response, nullptr);
  };
  const auto with_body = [&state](const httplib::Request& request, httplib::Response& response,
                                  const httplib::ContentReader& read) { state.serve(request, response, &read); };
  // The library matches routes with std::regex, which recurses once for each character.
  listener.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
    constexpr std::size_t kLongestPath = 512;
    if (request.path.size() <= kLongestPath) return httplib::Server::HandlerResponse::Unhandled;
    send(response, Reply::error(414, "the path is too long"));
    return httplib::Server::HandlerResponse::Handled;
  });
  listener.Get(".*", without_body)
      .Post(".*", with_body)
      .Put(".*", with_body)
      .Patch(".*", with_body)
      .Delete(".*", with_body)
      .Delete(".*", without_body);
  listener.set_error_handler([](const httplib::Request&, httplib::Response& response) {
    if (response.body.empty())
      send(response, Reply::error(response.status, "the request is not one that tally-server understands"));
  });

  state.port = port == 0                                  ? listener.bind_to_any_port("127.0.0.1")
               : listener.bind_to_port("127.0.0.1", port) ? port
                                                          : -1;
  if (state.port < 0) throw Error(fmt::format("cannot listen on 127.0.0.1:{}", port));
  listener.lengthen_backlog();
  state.acceptor = std::thread([&listener] { listener.listen_after_bind(); });
}

/// Connections may outlive it on their own threads, so their state is left to the end of the process.
HttpServer::~HttpServer() {
  state_->acceptor.detach();
  std::ignore = state_.release();
}

int HttpServer::port() const { return state_->port; }

Clock::duration HttpServer::idle_time() const {
  return state_->active != 0 ? Clock::duration{} : Clock::now() - state_->last_request.load();
}

}  // namespace tally::server
