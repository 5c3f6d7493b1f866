// A temporary folder for a test's files.
#pragma once

#include <string>
#include <string_view>

namespace tally::test {

/// Its path holds a space and a non-ASCII letter, as users' paths do. It is removed with all that it holds.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] std::string path(std::string_view relative = "") const;
  /// Makes the folders on the way, and returns the file's path.
  std::string write(std::string_view relative, std::string_view contents);

 private:
  std::string root_;
};

/// The text as an editor on Windows may save it: a byte-order mark, CRLF, tabs and blank lines.
std::string as_saved_on_windows(std::string_view text);

}  // namespace tally::test
