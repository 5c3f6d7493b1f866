#include "runtime/storage/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace tally::runtime {
namespace {

[[noreturn]] void fail(const char* action, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), cause));
}

}  // namespace

std::optional<File> File::open_folder(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) return File(descriptor, path);
  if (errno != ENOENT) fail("open the state folder", path);
  return std::nullopt;
}

std::optional<File> File::open(const std::string& name, int flags) const {
  // Without O_NONBLOCK, a named pipe in the file's place would hang the process.
  const int descriptor = openat(descriptor_, name.c_str(), flags | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) return File(descriptor, path_ / name);
  if (errno != ENOENT) fail("open", path_ / name);
  return std::nullopt;
}

File File::create(const std::string& name) const {
  remove(name);
  const int descriptor = openat(descriptor_, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("create", path_ / name);
  return {descriptor, path_ / name};
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  path_.swap(other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail("examine", path_);
  return status;
}

bool File::read(u64 offset, std::span<u8> out) const {
  while (!out.empty()) {
    const ssize_t done = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (done == 0) return false;
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("read", path_);
    out = out.subspan(done);
    offset += done;
  }
  return true;
}

void File::write(u64 offset, ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("write", path_);
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::truncate(u64 bytes) const {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) fail("shorten", path_);
}

void File::sync() const {
  // Some file systems cannot do this for a folder, and have no need to.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write", path_);
}

bool File::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock", path_);
  return false;
}

std::vector<std::string> File::names() const {
  // The stream takes over its descriptor, so it gets one of its own.
  DIR* const stream = fdopendir(openat(descriptor_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (stream == nullptr) fail("list", path_);
  const auto close_stream = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_stream)> owner(stream, close_stream);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

void File::rename(const std::string& from, const std::string& to) const {
  if (renameat(descriptor_, from.c_str(), descriptor_, to.c_str()) != 0) fail("replace", path_ / to);
}

void File::remove(const std::string& name) const noexcept { unlinkat(descriptor_, name.c_str(), 0); }

}  // namespace tally::runtime
