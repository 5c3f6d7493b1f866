// Reads files, and replaces them atomically.
#include "vm/support/file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace tally {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const std::string& path,
                       std::error_code cause = {errno, std::generic_category()}) {
  throw Error(fmt::format("cannot {} {}: {}", verb, path, cause.message()));
}

}  // namespace

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const auto expect_to_fit = [&](std::size_t size) {
    if (size > max_bytes) throw Error(fmt::format("{} has more than {} bytes", path, max_bytes));
  };
  std::string contents;
  std::error_code not_regular;
  if (const std::size_t size = fs::file_size(path, not_regular); !not_regular) {
    expect_to_fit(size);
    contents.reserve(size);
  }
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> buffer;
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    expect_to_fit(contents.size() + file.gcount());
    contents.append(buffer.data(), file.gcount());
  }
  if (!file.eof()) fail("read", path);
  return contents;
}

void write_file(const std::string& path, const std::function<void(std::ostream&)>& write) {
  const auto write_to = [&](const fs::path& destination) {
    std::ofstream file(destination, std::ios::binary);
    if (file) write(file);
    if (file) file.close();
    if (!file) fail("write", path);
  };

  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  // A pipe or a device cannot be replaced, only written to.
  if (fs::exists(old) && !fs::is_regular_file(old)) return write_to(path);

  const fs::path target = fs::exists(old) ? fs::canonical(path, error) : fs::path(path);
  const fs::path temporary = target.parent_path() / fmt::format(".tally-{}.tmp", gettid());
  try {
    write_to(temporary);
    if (fs::exists(old)) fs::permissions(temporary, old.permissions(), error);
    fs::rename(temporary, target, error);
    if (error) fail("write", path, error);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

void write_file(const std::string& path, std::string_view contents) {
  write_file(path, [&](std::ostream& out) { out << contents; });
}

}  // namespace tally
