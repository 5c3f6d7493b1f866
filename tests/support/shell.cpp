#include "tests/support/shell.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tally::test {

ShellResult run_shell(const std::string& command) {
  FILE* pipe = popen(fmt::format("({}) 2>&1", command).c_str(), "r");
  if (pipe == nullptr) throw Error(fmt::format("cannot run {}", command));
  ShellResult result;
  for (int next = 0; (next = std::fgetc(pipe)) != EOF;) result.output += static_cast<char>(next);
  result.succeeded = pclose(pipe) == 0;
  return result;
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char next : text) word += next == '\'' ? "'\\''" : std::string(1, next);
  return word + "'";
}

ScratchFolder::ScratchFolder() : folder_(std::filesystem::temp_directory_path() / "tally-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw Error(fmt::format("cannot make {}", folder_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

std::string ScratchFolder::write(std::string_view name, ByteView contents) const {
  std::ofstream file(path(name), std::ios::binary);
  file.write(reinterpret_cast<const char*>(contents.data()), static_cast<std::streamsize>(contents.size()));
  if (!file.flush()) throw Error(fmt::format("cannot write {}", path(name)));
  return path(name);
}

}  // namespace tally::test
