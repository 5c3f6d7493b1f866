#include "tools/server/base/log.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <mutex>

#include "vm/support/text.hpp"

namespace tally::server {
namespace {

constexpr int kPatienceMilliseconds = 1000;

/// Removes from `text` what it has written. A pipe that has any room takes PIPE_BUF bytes without blocking.
void write_while_there_is_room(std::string_view& text, int patience) {
  pollfd output{STDERR_FILENO, POLLOUT, 0};
  while (!text.empty() && poll(&output, 1, patience) == 1) {
    const ssize_t written = write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (written <= 0) return;
    text.remove_prefix(written);
  }
}

}  // namespace

void write_log(std::string_view lines) {
  static std::mutex mutex;
  static std::uint64_t dropped = 0;
  const std::lock_guard lock(mutex);
  if (dropped != 0) {
    const std::string line = fmt::format("\nwarning: {} lines were dropped, since nobody read them\n", dropped);
    std::string_view notice = line;
    write_while_there_is_room(notice, 0);
    if (notice.empty()) dropped = 0;
  }
  if (dropped == 0) write_while_there_is_room(lines, kPatienceMilliseconds);
  dropped += std::ranges::count(lines, '\n');
}

void log(std::string_view level, std::string_view message) {
  write_log(fmt::format("{}: {}\n", level, printable(message)));
}

}  // namespace tally::server
