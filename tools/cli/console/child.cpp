#include "tools/cli/console/child.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "tally/basics.hpp"
#include "tools/cli/console/output.hpp"

namespace tally::cli {
namespace {

constexpr int kStatusOfSignals = 128;

/// Gives an error number, or 0.
int spawn(pid_t& child, const std::vector<std::string>& words, ChildOutput output, const sigset_t& mask) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output == ChildOutput::standard_error) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int wait_for(pid_t child, const sigset_t& awaited) {
  int ending = 0;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    ending = signal.si_signo;
    // The terminal sends Ctrl-C to the child too, and a second one would cut its clean-up short.
    if (signal.si_code != SI_KERNEL || ending != SIGINT) kill(child, ending);
  }
  if (ending != 0) return kStatusOfSignals + ending;
  return WIFSIGNALED(status) ? kStatusOfSignals + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

int run_child(const std::vector<std::string>& words, ChildOutput output) {
  flush_output();
  // If our own parent ignores it, children would vanish without a status.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited, signal);
  }
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  pid_t child = 0;
  const int error = spawn(child, words, output, before);
  const int status = error == 0 ? wait_for(child, awaited) : 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) throw Error(fmt::format("cannot run '{}': {}", words.at(0), std::strerror(error)));
  return status;
}

}  // namespace tally::cli
