// build/tally as a process that a test talks to while it runs, through pipes or a terminal.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "tests/tools/command.hpp"

namespace tally::test {

class Child {
 public:
  enum class Through : std::uint8_t { pipes, terminal };

  /// `arguments` is shell text. The workspace is its folder and its home.
  Child(const Workspace& workspace, const std::string& arguments, Through through) {
    const std::string command = "cd " + shell_quoted(workspace.path()) +
                                " && unset XDG_STATE_HOME && HOME=$PWD TERM=xterm LC_ALL=C exec " +
                                shell_quoted(build_path("tally")) + " " + arguments;
    std::array<int, 2> in{};
    std::array<int, 2> out{};
    if (through == Through::terminal) {
      const winsize size{.ws_row = 24, .ws_col = 200, .ws_xpixel = 0, .ws_ypixel = 0};
      id_ = forkpty(&output_, nullptr, nullptr, &size);
    } else {
      REQUIRE((pipe2(in.data(), O_CLOEXEC) == 0 && pipe2(out.data(), O_CLOEXEC) == 0));
      id_ = fork();
    }
    if (id_ == 0) {
      if (through == Through::pipes) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        dup2(out[1], STDERR_FILENO);
      }
      signal(SIGINT, SIG_DFL);
      execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
      _exit(127);
    }
    REQUIRE(id_ > 0);
    if (through == Through::terminal) {
      input_ = fcntl(output_, F_DUPFD_CLOEXEC, 0);
      return;
    }
    close(in[0]);
    close(out[1]);
    input_ = in[1];
    output_ = out[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0) {
      kill(id_, SIGKILL);
      waitpid(id_, nullptr, 0);
    }
    close(input_);
    close(output_);
  }

  void type(std::string_view text) const {
    REQUIRE(::write(input_, text.data(), text.size()) == static_cast<ssize_t>(text.size()));
  }
  void send(int signal) const { kill(id_, signal); }

  /// Gives the output up to the end of the next `part`.
  std::string read_until(std::string_view part) {
    while (unread_.find(part) == std::string::npos) {
      INFO("waiting for '", part, "' after: ", unread_);
      REQUIRE(read_more());
    }
    std::string text = unread_.substr(0, unread_.find(part) + part.size());
    unread_.erase(0, text.size());
    return text;
  }
  /// Types a line at the prompt, and gives all that appears up to the next prompt.
  std::string enter(const std::string& line) {
    type(line + "\n");
    read_until("\n");
    return read_until("> ");
  }

  /// Waits until it sleeps, as it does when it waits for input.
  void await_idle() const {
    const std::string path = "/proc/" + std::to_string(id_) + "/stat";
    for (int tries = 0; read_text(path).find(") S ") == std::string::npos; ++tries) {
      REQUIRE(tries < kPatienceMilliseconds);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  /// Reads to the end. The status is -1 if a signal ended it.
  Ran wait() {
    while (read_more()) continue;
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, std::exchange(unread_, ""), ""};
  }

 private:
  /// It only keeps a test that has failed from hanging.
  static constexpr int kPatienceMilliseconds = 120'000;

  bool read_more() {
    pollfd output{output_, POLLIN, 0};
    INFO("the output so far: ", unread_);
    REQUIRE(poll(&output, 1, kPatienceMilliseconds) == 1);
    std::array<char, 4096> chunk{};
    const ssize_t size = read(output_, chunk.data(), chunk.size());
    if (size > 0) unread_.append(chunk.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  pid_t id_ = 0;
  int input_ = -1;
  int output_ = -1;
  std::string unread_;
};

}  // namespace tally::test
