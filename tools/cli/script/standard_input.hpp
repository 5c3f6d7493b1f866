// Lines from a pipe or a file on standard input, each as soon as it has arrived.
#pragma once

#include <optional>
#include <string>

namespace tally::cli {

class StandardInput {
 public:
  /// With its line feed, unless it is the last. Throws Error, or Cancelled for Ctrl-C.
  std::optional<std::string> read_line();

 private:
  /// Gives whether there was more.
  bool fill();

  std::string buffer_;
  std::size_t taken_ = 0;
  std::size_t total_ = 0;
};

}  // namespace tally::cli
