// An open file or folder, with the system calls that a state folder needs and errors that name the path.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <span>

#include "tally/basics.hpp"
#include "vm/support/integers.hpp"

namespace tally::runtime {

/// Its functions throw Error.
class File {
 public:
  /// `open_folder` and `open` give nothing if there is no such entry. The flags are those of the system call.
  static std::optional<File> open_folder(const std::filesystem::path& path);
  [[nodiscard]] std::optional<File> open(const std::string& name, int flags) const;
  /// An empty file in this folder, in place of any that has the name.
  [[nodiscard]] File create(const std::string& name) const;

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] struct stat status() const;

  /// Gives false if the file ends before the range does.
  [[nodiscard]] bool read(u64 offset, std::span<u8> out) const;
  void write(u64 offset, ByteView bytes) const;
  void truncate(u64 bytes) const;
  /// Waits until the disk has what was written.
  void sync() const;

  // What only a folder can do.

  /// Gives false if somebody else has the lock. It ends when this file is closed, or its process dies.
  [[nodiscard]] bool try_lock() const;
  [[nodiscard]] std::vector<std::string> names() const;
  void rename(const std::string& from, const std::string& to) const;
  /// Removes a file if it can, and ignores a failure.
  void remove(const std::string& name) const noexcept;

 private:
  File(int descriptor, std::filesystem::path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  std::filesystem::path path_;
};

}  // namespace tally::runtime
