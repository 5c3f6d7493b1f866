// tally-server's life: its flags, its port file, and its end.
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <regex>

#include "tally/file.hpp"
#include "tally/text.hpp"
#include "tools/server/http.hpp"
#include "tools/support/profile_flags.hpp"

namespace tally::server {
namespace {

using Clock = std::chrono::steady_clock;

std::string variable(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

/// What TALLY_PROFILE and TALLY_PROFILE_FLAGS ask for. The path is empty for no profile.
struct WantedProfile {
  std::string path;
  bool by_function = false;
  ProfileOptions options{};
};

WantedProfile wanted_profile() {
  WantedProfile wanted{std::regex_replace(variable("TALLY_PROFILE", ""), std::regex("%p"), std::to_string(getpid()))};
  const std::string flags = variable("TALLY_PROFILE_FLAGS", "");
  CLI::App parser;
  parser.set_help_flag();
  support::add_profile_flags(parser, wanted.by_function, wanted.options);
  try {
    parser.parse(flags);
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("TALLY_PROFILE_FLAGS: {}", error.what()));
  }
  if (!wanted.path.empty()) {
    support::check_profile_flags(wanted.path, wanted.by_function);
  } else if (!flags.empty()) {
    fmt::print(stderr, "warning: TALLY_PROFILE_FLAGS has no effect without TALLY_PROFILE\n");
  }
  return wanted;
}

/// A suite that is still running must not lose its server over this. The save at the end tries again.
void try_to_save_profile(Service& service, const std::string& path) try {
  service.save_profile(path);
} catch (const Error& error) {
  std::fprintf(stderr, "warning: TALLY_PROFILE: %s\n", printable(error.what()).c_str());
}

std::uint32_t major_of(const std::string& version) {
  constexpr std::size_t kLongestVersion = 100;
  const std::regex form(R"((\d{1,9})\.\d+\.\d+([-+][-+.0-9A-Za-z]+)?)");
  std::smatch parts;
  if (version.size() > kLongestVersion || !std::regex_match(version, parts, form)) {
    throw Error(fmt::format("TALLY_POCKET_IC_VERSION: '{:.100}' is not a version such as 16.1.0", version));
  }
  return std::stoul(parts[1]);
}

/// TALLY_COSTS, or else the model that PocketIC of this version counts by.
Costs chosen_costs(std::uint32_t major) {
  constexpr std::uint32_t kFirstWith2026Prices = 16;
  const std::string name = variable("TALLY_COSTS", "");
  if (name.empty()) return major >= kFirstWith2026Prices ? Costs::ic_2026 : Costs::ic_2025;
  try {
    return costs_named(name);
  } catch (const Error& error) {
    throw Error(fmt::format("TALLY_COSTS: {}", error.what()));
  }
}

/// Appears whole, and stays locked for as long as its server lives, so a file that a killed server left can be told.
class PortFile {
 public:
  /// Gives false if a running server has the file.
  bool claim(const std::string& path, int port) {
    const std::string draft = fmt::format("{}.{}", path, getpid());
    write_file(draft, fmt::format("{}\n", port));
    flock(open(draft.c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX);
    bool is_ours = link(draft.c_str(), path.c_str()) == 0;
    while (!is_ours) {
      const int other = open(path.c_str(), O_RDONLY | O_CLOEXEC);
      if (other >= 0 && flock(other, LOCK_EX | LOCK_NB) != 0) break;
      // Another server may have replaced it between the opening and the locking.
      std::error_code ignored;
      if (other >= 0 && !std::filesystem::equivalent(path, fmt::format("/proc/self/fd/{}", other), ignored)) continue;
      if (rename(draft.c_str(), path.c_str()) != 0)
        throw Error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
      is_ours = true;
    }
    unlink(draft.c_str());
    if (is_ours) path_ = path;
    return is_ours;
  }
  void remove() const {
    if (!path_.empty()) unlink(path_.c_str());
  }

 private:
  std::string path_;
};

int serve(int argc, char** argv) {
  const std::string version = variable("TALLY_POCKET_IC_VERSION", fmt::format("{}.0.0", kDefaultVersion));
  // Before the flags, so that a client which asks for --version first learns of a bad setting there.
  const std::uint32_t major = major_of(version);
  const Costs costs = chosen_costs(major);
  std::string port_path;
  int port = 0;
  double ttl = 60;
  std::optional<double> hard_ttl;
  CLI::App app(
      "A server that PocketIC's clients can start through POCKET_IC_BIN. It ignores flags that it does not know.",
      "tally-server");
  app.allow_extras();
  app.set_version_flag("--version", "pocket-ic-server " + version);
  app.add_option("--port-file", port_path, "Write the port here, and remove the file on exit")->type_name("FILE");
  app.add_option("-p,--port", port, "On 127.0.0.1; any free one by default")->check(CLI::Range(0, 65535));
  app.add_option("--ttl", ttl, "Exit after this long without a request")->type_name("SECONDS")->capture_default_str();
  app.add_option("--hard-ttl", hard_ttl, "Exit after this long in any case")->type_name("SECONDS");
  app.footer(
      "Environment:\n  TALLY_PROFILE=FILE           write a profile of everything that runs, or its coverage as .lcov\n"
      "  TALLY_PROFILE_FLAGS=FLAGS    --by-function, --innermost-lines, --no-source or --source-root DIR\n"
      "  TALLY_COSTS=MODEL            ic-2025, ic-2026 or unit; by default that of the version\n"
      "  TALLY_POCKET_IC_VERSION=X    the PocketIC to report and follow, 13.0.0 by default; from 16 it counts by "
      "ic-2026\n\nExample:\n  POCKET_IC_BIN=$PWD/build/tally-server npm "
      "test");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const WantedProfile profile = wanted_profile();

  // Before any thread starts, so that all inherit the mask and only the wait below sees these.
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  // A write then fails with an error, which is reported.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);

  // Connections use it until the process ends.
  Service& service =
      *new Service({.costs = costs, .profile = !profile.path.empty(), .profile_lines = !profile.by_function}, major,
                   profile.options);
  const HttpServer http(service, port);
  PortFile port_file;
  if (port_path.empty()) {
    fmt::print(stderr, "tally-server is listening on 127.0.0.1:{}\n", http.port());
  } else if (!port_file.claim(port_path, http.port())) {
    return 0;
  }

  const Clock::time_point start = Clock::now();
  const auto seconds = [](Clock::duration time) { return std::chrono::duration<double>(time).count(); };
  const timespec pause{0, 100'000'000};
  std::uint64_t saved_deletions = 0;
  while (sigtimedwait(&endings, nullptr, &pause) < 0 && seconds(http.idle_time()) < ttl &&
         !(hard_ttl && seconds(Clock::now() - start) >= *hard_ttl)) {
    // The Rust client never stops its server, so the profile is also written once the instances are gone.
    const std::uint64_t deletions = service.deletions_if_empty();
    if (!profile.path.empty() && deletions > saved_deletions) try_to_save_profile(service, profile.path);
    saved_deletions = std::max(saved_deletions, deletions);
  }
  // In this order, so that whoever waits for the port file to go finds the states saved and their folders unlocked.
  const bool is_all_saved = service.stop();
  port_file.remove();
  if (!profile.path.empty()) service.save_profile(profile.path);
  return is_all_saved ? 0 : 2;
}

}  // namespace
}  // namespace tally::server

int main(int argc, char** argv) {
  int status = 2;
  try {
    status = tally::server::serve(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", tally::printable(error.what()).c_str());
  }
  // Connections may still be open on other threads, which static destructors would pull the ground from.
  std::fflush(nullptr);
  _exit(status);
}
