// A temporary folder for a test's files.
#include "tests/support/scratch.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace tally::test {

Scratch::Scratch() : root_(std::filesystem::temp_directory_path() / "tally t\u00e9st XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string Scratch::path(std::string_view relative) const { return std::filesystem::path(root_) / relative; }

std::string Scratch::write(std::string_view relative, std::string_view contents) {
  const std::filesystem::path file = path(relative);
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << contents)) throw std::runtime_error("cannot write " + file.string());
  return file;
}

std::string as_saved_on_windows(std::string_view text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char c : text) saved += c == '\n' ? " \t\r\n\r\n\t" : std::string(1, c);
  return saved;
}

}  // namespace tally::test
