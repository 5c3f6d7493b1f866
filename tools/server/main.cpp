// tally-server's life, from its first port to its end.
#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "tools/server/flags.hpp"
#include "tools/server/pocket_ic/control_port.hpp"
#include "tools/server/port_file.hpp"
#include "tools/support/allocator.hpp"

namespace tally::server {
namespace {

using Clock = std::chrono::steady_clock;

/// It is called before any thread starts, so that all inherit the mask, and only a wait for these signals sees them.
sigset_t block_endings() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  // A write then fails with an error, which is reported.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  return endings;
}

/// The usual soft limit of 1,024 is only for programs that use `select`.
void allow_all_descriptors() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

/// Any worker frees what another has allocated, so with a heap for each, all of them would grow to the largest need.
/// A heap also reserves 64 MiB, and only once its thread runs. Under a limit, a burst of new threads could so take all
/// the address space that was spare when they were made.
void share_heaps() {
  rlimit space{};
  getrlimit(RLIMIT_AS, &space);
  mallopt(M_ARENA_MAX, space.rlim_cur != RLIM_INFINITY ? 1 : static_cast<int>(std::thread::hardware_concurrency()));
}

/// A socket would otherwise get the number of a stream that is closed, and with it the log.
void fill_closed_streams() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDWR);
  close(descriptor);
}

/// A suite that is still running must not lose its server over this. The save at the end tries again.
void try_to_save(SuiteProfile& profile) try { profile.save(); } catch (const std::exception& error) {
  log("warning", fmt::format("TALLY_PROFILE: {}", error.what()));
}

/// A network may run for days before it writes its profile, so a path that it cannot write stops it now.
void check_writable(const std::filesystem::path& profile) {
  const std::filesystem::path folder = std::filesystem::absolute(profile).parent_path();
  if (access(folder.c_str(), W_OK) == 0) return;
  throw Error(fmt::format("TALLY_PROFILE: cannot write to {}: {}", folder.string(), std::strerror(errno)));
}

void note_unusual_prices(const ServerOptions& options) {
  const std::string prices = unusual_prices(options.code().costs, options.version().major);
  if (prices.empty()) return;
  const bool is_for_costs = options.named_costs.value_or(kDefaultCosts) != kDefaultCosts;
  log("note", fmt::format("tally-server counts {}, as {} asks, and not by today's prices ({})", prices,
                          is_for_costs ? "TALLY_COSTS" : "TALLY_POCKET_IC_VERSION", name_of(kDefaultCosts)));
}

std::string host_in_url(const std::string& ip) {
  if (ip == "127.0.0.1" || ip == "0.0.0.0") return "localhost";
  return ip.find(':') != std::string::npos ? "[" + ip + "]" : ip;
}

void announce_network(const Address& gateway, std::uint16_t control_port) {
  std::printf("http://%s:%u\n", host_in_url(gateway.ip).c_str(), gateway.port);
  std::fflush(stdout);
  write_log(fmt::format(
      "The local network is ready. Its keys are public test keys. PocketIC's routes are on port {}.\n", control_port));
}

/// Starts the network, if there is to be one, and says where to find the server. Gives false if the port file is
/// another server's.
bool start(const Flags& flags, Service& service, std::uint16_t control_port, PortFile& port_file) {
  const Json network = flags.network ? start_network(service, *flags.network) : Json();
  const std::uint16_t port = flags.network ? gateway_port(network) : control_port;
  if (!flags.port_file.empty() && !port_file.claim(flags.port_file, port)) return false;
  note_unusual_prices(flags.server);
  if (service.profile() != nullptr) service.profile()->join_run();
  if (flags.network) {
    if (!flags.network->status_folder.empty()) write_status(flags.network->status_folder, network, control_port);
    announce_network({flags.network->gateway.ip, port}, control_port);
  } else if (flags.port_file.empty()) {
    write_log(fmt::format("tally-server is listening on 127.0.0.1:{}\n", port));
  }
  return true;
}

/// Returns at a signal or a time limit.
void wait_for_end(const sigset_t& endings, const Flags& flags, Service& service) {
  const Clock::time_point start = Clock::now();
  const auto has_passed = [](const std::optional<double>& limit, Clock::duration time) {
    return limit && std::chrono::duration<double>(time).count() >= *limit;
  };
  const timespec pause{0, 100'000'000};
  const timespec* patience = flags.ttl || flags.hard_ttl ? &pause : nullptr;
  std::uint64_t saved_deletions = 0;
  Clock::time_point next_save = start;
  while (sigtimedwait(&endings, nullptr, patience) < 0 && !has_passed(flags.ttl, service.activity().idle_time()) &&
         !has_passed(flags.hard_ttl, Clock::now() - start)) {
    // The Rust client never stops its server, so the profile is also written once the instances are gone.
    const std::uint64_t deletions = service.deletions_if_empty();
    const Clock::time_point now = Clock::now();
    if (service.profile() == nullptr || deletions <= saved_deletions || now < next_save) continue;
    try_to_save(*service.profile());
    saved_deletions = deletions;
    // Instances wait for a save, which takes longer as the profile grows. So saves get a fifth of the time at most.
    next_save = now + 5 * (Clock::now() - now);
  }
}

int serve(const Flags& flags) {
  const sigset_t endings = block_endings();
  // Connections use the service and its port until the process ends.
  Service& service = *new Service(flags.server);
  if (flags.network && service.profile() != nullptr) check_writable(flags.server.profile.path);
  const ControlPort& control = *new ControlPort(service, flags.control_port);

  PortFile port_file;
  try {
    if (!start(flags, service, control.port(), port_file)) return service.stop() ? 0 : kFailureStatus;
  } catch (const std::exception&) {
    service.stop();
    port_file.remove();
    throw;
  }

  wait_for_end(endings, flags, service);
  // In this order, so that whoever waits for the port file to go finds the states saved and their folders unlocked.
  const bool is_all_saved = service.stop();
  port_file.remove();
  if (service.journal() != nullptr) service.journal()->finish();
  if (service.profile() != nullptr) service.profile()->finish();
  return is_all_saved ? 0 : kFailureStatus;
}

}  // namespace
}  // namespace tally::server

int main(int argc, char** argv) {
  using namespace tally::server;
  fill_closed_streams();
  allow_all_descriptors();
  share_heaps();
  tally::support::reuse_large_buffers();
  int status = kFailureStatus;
  try {
    const std::variant<Flags, int> flags = read_flags(argc, argv);
    status = std::holds_alternative<int>(flags) ? std::get<int>(flags) : serve(std::get<Flags>(flags));
  } catch (const std::exception& error) {
    log("error", error.what());
  }
  // Connections may still be open on other threads, and use objects that static destructors would destroy.
  std::fflush(nullptr);
  _exit(status);
}
