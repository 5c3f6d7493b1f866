#include "tools/server/http/listener.hpp"

#include <fmt/core.h>
#include <microhttpd.h>
#include <sys/resource.h>

#include <cassert>
#include <condition_variable>
#include <cstdlib>
#include <utility>

#include "tools/server/base/workers.hpp"
#include "tools/server/http/socket.hpp"

namespace tally::server {
namespace {

constexpr std::size_t kMostRequestsInLane = 512;
constexpr unsigned kIdleSeconds = 600;
/// For the headers of a request and of its reply together.
constexpr std::size_t kConnectionBytes = 128 << 10;
/// This much of a refused body is still read, since a client that is cut off as it sends never sees the refusal.
constexpr std::size_t kDiscardedBytes = std::size_t{64} << 20;

/// It leaves the server some descriptors for its own files.
unsigned most_connections() {
  constexpr rlim_t kMostConnections = 10'000;
  constexpr rlim_t kSpareDescriptors = 64;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min(kMostConnections, descriptors.rlim_cur - std::min(kSpareDescriptors, descriptors.rlim_cur / 2));
}

/// One request, from its first line to its reply.
struct Exchange {
  Request request;
  /// Its connection's descriptor. It is -1 until the headers have come.
  int socket = -1;
  std::size_t body_limit = 0;
  std::size_t body_bytes = 0;
  std::optional<Reply> reply{};
  /// Whether there was no memory even for a refusal.
  bool is_lost = false;
};

MHD_Result add_header(void* headers, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  static_cast<Headers*>(headers)->push_back({name, value != nullptr ? value : ""});
  return MHD_YES;
}

MHD_Result send(MHD_Connection* connection, Reply&& reply) {
  // The response owns the body, so that a large one is not copied.
  auto* body = new std::string(std::move(reply.body));
  const auto drop = [](void* text) { delete static_cast<std::string*>(text); };
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer_with_free_callback_cls(body->size(), body->data(), drop, body),
      MHD_destroy_response);
  if (!response) {
    drop(body);
    return MHD_NO;
  }
  for (const HttpHeader& header : reply.headers) {
    // The library takes no empty value, and a client drops the space.
    const char* value = header.value.empty() ? " " : header.value.c_str();
    if (MHD_add_response_header(response.get(), header.name.c_str(), value) != MHD_YES) return MHD_NO;
  }
  return MHD_queue_response(connection, reply.status, response.get());
}

}  // namespace

/// The library calls `on_step` on its one thread: for a request's headers, for each piece of its body, and at its end.
/// The connection is then suspended while a worker makes the reply, and a last call sends that.
class Listener::Daemon {
 public:
  Daemon(const Address& address, Site& site, Activity& activity) : socket(address), site_(site), activity_(activity) {
    // clang-format off
    daemon_ = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_step, this,
        MHD_OPTION_LISTEN_SOCKET, socket.descriptor(),
        MHD_OPTION_URI_LOG_CALLBACK, on_first_line, nullptr,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, this,
        MHD_OPTION_CONNECTION_LIMIT, most_connections(),
        MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes,
        MHD_OPTION_END);
    // clang-format on
    if (daemon_ == nullptr) throw Error(fmt::format("cannot start the thread that serves port {}", socket.port()));
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  /// The library may not be stopped while a connection is suspended.
  ~Daemon() {
    MHD_quiesce_daemon(daemon_);
    socket.refuse_new_connections();
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    has_resumed_.wait(lock, [this] { return suspended_ == 0; });
    lock.unlock();
    MHD_stop_daemon(daemon_);
  }

  ListeningSocket socket;

 private:
  /// Only this callback sees the target as it was sent, and certificates cover that form.
  static void* on_first_line(void* /*unused*/, const char* target, MHD_Connection* /*connection*/) try {
    return new Exchange{{.method = {}, .target = target != nullptr ? target : ""}};
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  static void on_end(void* self, MHD_Connection* /*connection*/, void** context, MHD_RequestTerminationCode /*why*/) {
    const std::unique_ptr<Exchange> exchange(static_cast<Exchange*>(std::exchange(*context, nullptr)));
    if (exchange && exchange->socket >= 0) static_cast<Daemon*>(self)->activity_.end(exchange->socket);
  }

  /// MHD_NO closes the connection.
  static MHD_Result on_step(void* self, MHD_Connection* connection, const char* /*path*/, const char* method,
                            const char* /*version*/, const char* piece, std::size_t* piece_size, void** context) try {
    if (*context == nullptr) return MHD_NO;
    Daemon& daemon = *static_cast<Daemon*>(self);
    Exchange& exchange = *static_cast<Exchange*>(*context);
    if (exchange.is_lost) return MHD_NO;
    if (exchange.socket < 0) return daemon.begin(connection, exchange, method);
    if (*piece_size != 0) {
      const std::string_view body(piece, *piece_size);
      // This tells the library that the whole piece has been taken.
      *piece_size = 0;
      return daemon.receive(exchange, body);
    }
    if (exchange.reply) return send(connection, std::move(*exchange.reply));
    return daemon.hand_to_worker(connection, exchange);
  } catch (const std::exception&) {
    return MHD_NO;
  }

  MHD_Result begin(MHD_Connection* connection, Exchange& exchange, const char* method) {
    const int descriptor = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    activity_.begin(descriptor);
    exchange.socket = descriptor;
    Request& request = exchange.request;
    request.method = method;
    request.socket = descriptor;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &request.headers);
    const std::string* length = request.header("Content-Length");
    const std::size_t announced = length != nullptr ? std::strtoull(length->c_str(), nullptr, 10) : 0;
    try {
      exchange.body_limit = site_.admit(request);
      if (announced > exchange.body_limit) throw too_large(exchange);
      request.body.reserve(announced);
    } catch (const std::exception&) {
      exchange.reply = site_.refusal(current_failure());
    }
    if (announced <= exchange.body_limit + kDiscardedBytes) return MHD_YES;
    assert(exchange.reply && "a body over the limit has been refused");
    return send(connection, std::move(*exchange.reply));
  }

  MHD_Result receive(Exchange& exchange, std::string_view piece) {
    exchange.body_bytes += piece.size();
    if (!exchange.reply && exchange.body_bytes > exchange.body_limit)
      exchange.reply = site_.refusal(too_large(exchange));
    if (!exchange.reply) exchange.request.body += piece;
    return exchange.body_bytes <= exchange.body_limit + kDiscardedBytes ? MHD_YES : MHD_NO;
  }

  static HttpError too_large(const Exchange& exchange) {
    return {413, fmt::format("the request has more than {} bytes", exchange.body_limit)};
  }

  MHD_Result hand_to_worker(MHD_Connection* connection, Exchange& exchange) {
    std::function<void()> job = [this, connection, &exchange] {
      serve(exchange);
      resume(connection);
    };
    const Lane lane{fmt::format("{} {}", socket.descriptor(), site_.lane(exchange.request)), kMostRequestsInLane};
    if (!suspend(connection)) return send(connection, site_.refusal({503, "this port is closing"}));
    if (run_on_worker(lane, std::move(job))) return MHD_YES;
    refuse(exchange, [] { return HttpError(503, "the system will not give the server a thread for this request"); });
    resume(connection);
    return MHD_YES;
  }

  void serve(Exchange& exchange) try {
    exchange.reply = site_.serve(std::move(exchange.request));
  } catch (const std::exception&) {
    refuse(exchange, current_failure);
  }

  void refuse(Exchange& exchange, HttpError (*cause)()) try {
    exchange.reply = site_.refusal(cause());
  } catch (const std::bad_alloc&) {
    exchange.is_lost = true;
  }

  bool suspend(MHD_Connection* connection) {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return false;
    ++suspended_;
    MHD_suspend_connection(connection);
    return true;
  }

  void resume(MHD_Connection* connection) {
    MHD_resume_connection(connection);
    const std::lock_guard lock(mutex_);
    --suspended_;
    has_resumed_.notify_all();
  }

  Site& site_;
  Activity& activity_;
  std::mutex mutex_;
  std::condition_variable has_resumed_;
  std::size_t suspended_ = 0;
  bool is_stopping_ = false;
  MHD_Daemon* daemon_ = nullptr;
};

Listener::Listener(const Address& address, Site& site, Activity& activity)
    : daemon_(std::make_unique<Daemon>(address, site, activity)) {}

Listener::~Listener() = default;

std::uint16_t Listener::port() const { return daemon_->socket.port(); }

}  // namespace tally::server
