// Other programs, and a place for their files.
#pragma once

#include <string>
#include <string_view>

#include "tally/basics.hpp"

namespace tally::test {

struct ShellResult {
  bool succeeded = false;
  /// Standard output and standard error together.
  std::string output;
};

ShellResult run_shell(const std::string& command);

/// As one word of a shell command.
std::string shell_quoted(std::string_view text);

/// A new folder, which goes with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::string path(std::string_view name) const;
  /// Gives the file's path.
  [[nodiscard]] std::string write(std::string_view name, ByteView contents) const;

 private:
  std::string folder_;
};

}  // namespace tally::test
