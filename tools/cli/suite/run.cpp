#include "tools/cli/suite/run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "tools/cli/console/child.hpp"
#include "tools/support/suite_folder.hpp"
#include "vm/support/file.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

/// `@dfinity/pic` gives the server's file the mode 0700. That fails if the file is root's, and done by root it locks
/// all other users out. So clients get a script of their own, which gives way to the real program.
fs::path write_launcher(const fs::path& folder) {
  const fs::path server = fs::read_symlink("/proc/self/exe").replace_filename("tally-server");
  if (access(server.c_str(), X_OK) != 0)
    throw Error(fmt::format("cannot run {}, which must be beside tally: {}", server.string(), std::strerror(errno)));
  std::string quoted;
  for (const char each : server.string()) quoted += each == '\'' ? R"('\'')" : std::string(1, each);
  fs::path launcher = folder / "tally-server";
  write_file(launcher, fmt::format("#!/bin/sh\nexec '{}' \"$@\"\n", quoted));
  fs::permissions(launcher, fs::perms::owner_all);
  if (access(launcher.c_str(), X_OK) != 0)
    throw Error(fmt::format("no program may run from {}; set TMPDIR to another folder", folder.parent_path().string()));
  return launcher;
}

std::vector<fs::path> all_journals_in(const fs::path& folder) {
  std::vector<fs::path> journals;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == support::kJournalExtension) journals.push_back(entry);
  }
  return journals;
}

/// The process that has a lock on the journal, which is its server. So no other process can be taken for that.
std::optional<pid_t> writer_of(const fs::path& journal) {
  const int descriptor = open(journal.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw Error(fmt::format("cannot open {}: {}", journal.string(), std::strerror(errno)));
  struct flock lock {};
  lock.l_type = F_WRLCK;
  const bool is_held = fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  close(descriptor);
  return is_held ? std::optional(lock.l_pid) : std::nullopt;
}

/// Sends the signal to the journal's server, if it has one, and waits for it to be gone.
bool ends_at(int signal, const fs::path& journal, std::chrono::seconds patience) {
  const std::optional<pid_t> server = writer_of(journal);
  if (!server) return true;
  // A process of another namespace has no id here.
  if (*server <= 0 || (kill(*server, signal) != 0 && errno != ESRCH)) return false;
  kill(*server, SIGCONT);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (writer_of(journal)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace

SuiteRun::TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::absolute(fs::temp_directory_path() / "tally-suite-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr)
    throw Error(fmt::format("cannot create {}: {}", pattern, std::strerror(errno)));
  path = pattern;
}

SuiteRun::TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

SuiteRun::SuiteRun(const Options& options, std::optional<Costs> costs) {
  const fs::path launcher = write_launcher(folder_.path);
  write_file(folder_.path / support::kOpenFile, "");
  if (!options.by_function) write_file(folder_.path / support::kWantsLinesFile, "");
  for (const char* variable : {"POCKET_IC_BIN", "ICP_CLI_NETWORK_LAUNCHER_PATH"}) setenv(variable, launcher.c_str(), 1);
  setenv(support::kSuiteVariable, folder_.path.c_str(), 1);
  if (costs) setenv("TALLY_COSTS", std::string(name_of(*costs)).c_str(), 1);
  const bool is_for_people = !options.json && options.format == "text";
  status_ = run_child(options.command, is_for_people ? ChildOutput::standard_output : ChildOutput::standard_error);
  held_.emplace();
  end_servers();
}

/// The clients for Rust and Python never end their servers.
void SuiteRun::end_servers() const {
  fs::remove(folder_.path / support::kOpenFile);
  for (const fs::path& journal : all_journals_in(folder_.path)) {
    constexpr std::chrono::seconds kToWriteProfile{60};
    constexpr std::chrono::seconds kToDie{5};
    if (ends_at(SIGTERM, journal, kToWriteProfile) || ends_at(SIGKILL, journal, kToDie)) continue;
    throw Error("the command has left a server running that tally cannot end. Have the command stop it");
  }
}

std::vector<fs::path> SuiteRun::journals() const {
  std::vector<fs::path> journals = all_journals_in(folder_.path);
  std::erase_if(journals, [](const fs::path& journal) { return fs::is_empty(journal); });
  std::ranges::sort(journals, {}, [](const fs::path& journal) { return fs::last_write_time(journal); });
  return journals;
}

}  // namespace tally::cli
