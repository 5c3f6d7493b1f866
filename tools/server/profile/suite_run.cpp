#include "tools/server/profile/suite_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "vm/support/file.hpp"

namespace tally::server {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordFile = "record";
/// The folder has an empty file for each owner and each server, with one of these before the process's name.
constexpr std::string_view kOwnerPrefix = "owner-";
constexpr std::string_view kServerPrefix = "server-";

struct Process {
  /// Its id and the moment at which it started, since ids are used again. Empty if it has ended.
  std::string name;
  std::string parent_id;
};

Process process_with(const std::string& id) {
  constexpr std::size_t kStartTimeField = 19;
  std::string line;
  std::getline(std::ifstream("/proc/" + id + "/stat"), line, '\0');
  // The fields follow the program's name, which is in parentheses and may hold anything.
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(rest), {}};
  if (fields.size() <= kStartTimeField || fields[0] == "Z") return {};
  return {id + "-" + fields[kStartTimeField], fields[1]};
}

bool was_started_with(const std::string& id, const std::string& variable) {
  std::ifstream environment("/proc/" + id + "/environ");
  for (std::string each; std::getline(environment, each, '\0');) {
    if (each == variable) return true;
  }
  return false;
}

std::string find_owner() {
  const char* value = std::getenv("TALLY_PROFILE");
  const std::string variable = fmt::format("TALLY_PROFILE={}", value != nullptr ? value : "");
  Process owner = process_with(std::to_string(getpid()));
  while (was_started_with(owner.parent_id, variable)) owner = process_with(owner.parent_id);
  return owner.name;
}

/// Whether the folder has a file of that kind for a process that is still running, other than this one.
bool has_living(const fs::path& folder, std::string_view prefix) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string file = entry.path().filename();
    if (!file.starts_with(prefix)) continue;
    const std::string name = file.substr(prefix.size());
    const std::string id = name.substr(0, name.find('-'));
    if (id != std::to_string(getpid()) && process_with(id).name == name) return true;
  }
  return false;
}

/// Makes the folder if need be, and keeps the other servers out of it.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) {
    // The last server of a run removes the folder, and may do so while this one waits for it.
    for (struct stat status{}; status.st_nlink == 0; fstat(descriptor_, &status)) {
      if (descriptor_ >= 0) close(descriptor_);
      const bool is_there = mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST;
      descriptor_ = is_there ? open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
      if (descriptor_ < 0 && (!is_there || errno != ENOENT))
        throw Error(fmt::format("cannot write to {}: {}", folder.string(), std::strerror(errno)));
      flock(descriptor_, LOCK_EX);
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_ = -1;
};

Bytes read_record(const fs::path& folder) {
  if (!fs::exists(folder / kRecordFile)) return {};
  const std::string record = read_file(folder / kRecordFile, ~std::size_t{0});
  return {record.begin(), record.end()};
}

}  // namespace

SuiteRun::SuiteRun(const fs::path& profile)
    : folder_(fs::absolute(profile).replace_filename("." + profile.filename().string() + ".run")),
      own_file_(folder_ / (std::string(kServerPrefix) + process_with(std::to_string(getpid())).name)) {
  const FolderLock lock(folder_);
  if (!has_living(folder_, kOwnerPrefix)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) fs::remove(entry);
  }
  enrol();
}

void SuiteRun::enrol() const {
  write_file(folder_ / ".gitignore", "*\n");
  write_file(folder_ / (std::string(kOwnerPrefix) + find_owner()), "");
  write_file(own_file_, "");
}

Bytes SuiteRun::record() const { return read_record(folder_); }

void SuiteRun::update(const std::function<Bytes(ByteView)>& change) const {
  const FolderLock lock(folder_);
  // A suite may have emptied the folder of its reports after it started this server.
  if (fs::is_empty(folder_)) enrol();
  if (!fs::exists(own_file_)) return;
  write_file(folder_ / kRecordFile, text_of(change(read_record(folder_))));
}

void SuiteRun::leave() const {
  const FolderLock lock(folder_);
  if (!has_living(folder_, kOwnerPrefix) && !has_living(folder_, kServerPrefix)) fs::remove_all(folder_);
}

}  // namespace tally::server
