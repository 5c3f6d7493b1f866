#include "tests/support/paths.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tally::test {

std::string shared_path(std::string_view relative) { return fmt::format("{}/{}", TALLY_SHARED_DIR, relative); }
std::string source_path(std::string_view relative) { return fmt::format("{}/{}", TALLY_SOURCE_DIR, relative); }
std::string build_path(std::string_view relative) {
  const char* other = std::getenv("TALLY_TESTED_BUILD");
  return fmt::format("{}/{}", other != nullptr ? other : TALLY_BUILD_DIR, relative);
}

std::string read_text(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}", path));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

Bytes read_bytes(const std::string& path) {
  const std::string text = read_text(path);
  return {text.begin(), text.end()};
}

void skip(std::string_view reason) {
  const std::string notice = fmt::format("SKIPPED: {}", reason);
  if (std::getenv("CI") != nullptr) {
    FAIL_CHECK(notice);
  } else {
    MESSAGE(notice);
  }
}

bool have_shared() {
  if (std::filesystem::is_directory(TALLY_SHARED_DIR)) return true;
  skip("needs the reference material in ../shared");
  return false;
}

}  // namespace tally::test
