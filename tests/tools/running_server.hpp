// build/tally-server as a process, with a client for the port that it writes to its port file.
#pragma once

#include <fmt/core.h>
#include <httplib.h>

#include <filesystem>

#include "tests/support/eventually.hpp"
#include "tests/tools/command.hpp"

namespace tally::test {

class Running : public Scratch {
 public:
  /// Its output goes to the file "log", unless `flags` redirect it.
  explicit Running(const std::string& flags = "--ttl 60", const std::string& environment = "") {
    process = std::stoi(
        run_shell(fmt::format("{} {} >{} 2>&1 {} & echo $!", environment, command(), shell_quoted(path("log")), flags))
            .output);
    REQUIRE(eventually([&] { return has_port_file(); }));
    port = std::stoi(read_text(path("port")));
    client = std::make_unique<httplib::Client>("127.0.0.1", port);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    if (has_port_file()) stop();
  }

  [[nodiscard]] std::string command() const {
    return shell_quoted(build_path("tally-server")) + " --port-file " + shell_quoted(path("port"));
  }
  [[nodiscard]] bool has_port_file() const { return std::filesystem::exists(path("port")); }
  bool stop() {
    return kill(process, SIGTERM) == 0 && eventually([&] { return !has_port_file(); });
  }

  pid_t process = 0;
  int port = 0;
  std::unique_ptr<httplib::Client> client;
};

}  // namespace tally::test
