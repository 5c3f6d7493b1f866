#include "tools/server/port_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "vm/support/file.hpp"

namespace tally::server {

/// Writes and locks a draft, and links it to the path, which fails if a file is there. If that file can be locked, its
/// server is gone, and the draft replaces it. No descriptor is closed, since that would give up its lock.
bool PortFile::claim(const std::string& path, int port) {
  const std::string draft = fmt::format("{}.{}", path, getpid());
  write_file(draft, fmt::format("{}\n", port));
  const int own = open(draft.c_str(), O_RDONLY | O_CLOEXEC);
  flock(own, LOCK_EX);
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

void PortFile::remove() const {
  if (!path_.empty()) unlink(path_.c_str());
}

}  // namespace tally::server
