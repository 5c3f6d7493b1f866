#include "tools/cli/suite/run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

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
  if (!options.by_function) write_file(folder_.path / support::kWantsLinesFile, "");
  for (const char* variable : {"POCKET_IC_BIN", "ICP_CLI_NETWORK_LAUNCHER_PATH"}) setenv(variable, launcher.c_str(), 1);
  setenv(support::kSuiteVariable, folder_.path.c_str(), 1);
  if (costs) setenv("TALLY_COSTS", std::string(name_of(*costs)).c_str(), 1);
  const bool is_for_people = !options.json && options.format == "text";
  status_ = run_child(options.command, is_for_people ? ChildOutput::standard_output : ChildOutput::standard_error);
  end_servers();
}

/// The clients for Rust and Python never end their servers. The lock on a journal tells whose it is, so no other
/// process can be hit, and it is free once that server has written its profile and gone.
void SuiteRun::end_servers() const {
  for (const fs::path& journal : all_journals_in(folder_.path)) {
    const int descriptor = open(journal.c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) throw Error(fmt::format("cannot open {}: {}", journal.string(), std::strerror(errno)));
    struct flock holder {};
    holder.l_type = F_WRLCK;
    const bool is_held = fcntl(descriptor, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    const bool has_ended = !is_held || (holder.l_pid > 0 && (kill(holder.l_pid, SIGTERM) == 0 || errno == ESRCH) &&
                                        lockf(descriptor, F_LOCK, 0) == 0);
    close(descriptor);
    if (!has_ended)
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
