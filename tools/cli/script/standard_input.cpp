#include "tools/cli/script/standard_input.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "tools/cli/console/interrupt.hpp"
#include "vm/support/file.hpp"

namespace tally::cli {
namespace {

class StandardInput {
 public:
  /// With its line feed, unless it is the last.
  std::optional<std::string> read_line();

 private:
  /// Gives whether there was more.
  bool fill();

  std::string buffer_;
  std::size_t taken_ = 0;
  std::size_t total_ = 0;
};

std::optional<std::string> StandardInput::read_line() {
  std::size_t end = buffer_.find('\n', taken_);
  while (end == std::string::npos) {
    buffer_.erase(0, taken_);
    taken_ = 0;
    const std::size_t searched = buffer_.size();
    if (fill()) {
      end = buffer_.find('\n', searched);
    } else if (buffer_.empty()) {
      return std::nullopt;
    } else {
      end = buffer_.size() - 1;
    }
  }
  std::string line = buffer_.substr(taken_, end + 1 - taken_);
  taken_ = end + 1;
  return line;
}

bool StandardInput::fill() {
  constexpr std::size_t kLongestScript = std::size_t{256} << 20;
  // Ctrl-C ends a poll at once. The timeout covers a press that comes just before it.
  constexpr int kMilliseconds = 200;
  std::array<char, 65536> chunk;
  for (;;) {
    CtrlC::throw_if_pressed();
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, kMilliseconds) <= 0) continue;
    const ssize_t size = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (size < 0) throw Error(fmt::format("cannot read standard input: {}", std::strerror(errno)));
    total_ += static_cast<std::size_t>(size);
    if (total_ > kLongestScript) throw Error("a script on standard input may have at most 256 MiB");
    buffer_.append(chunk.data(), static_cast<std::size_t>(size));
    return size != 0;
  }
}

}  // namespace

Script open_script(const std::string& path) {
  if (path != "-") return {path, read_file(path)};
  return {"<stdin>", [input = StandardInput()](bool /*continues*/) mutable { return input.read_line(); }};
}

}  // namespace tally::cli
