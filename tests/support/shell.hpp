// Running other programs.
#pragma once

#include <string>
#include <string_view>

namespace tally::test {

struct ShellResult {
  bool succeeded = false;
  int status = 0;
  /// Standard output and standard error together.
  std::string output;
};

ShellResult run_shell(const std::string& command);

/// As one word of a shell command.
std::string shell_quoted(std::string_view text);

}  // namespace tally::test
