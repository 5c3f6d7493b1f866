// A range of address space that is ours.
#pragma once

#include <cstddef>
#include <utility>

#include "vm/support/integers.hpp"
#include "vm/support/platform.hpp"

namespace tally::vm {

/// Starts out inaccessible and zero; only pages that are touched take memory. Offsets and sizes are multiples
/// of `platform::page_bytes()`.
class Mapping {
 public:
  enum class Access : u8 { none, read, read_write, read_execute };

  /// Where the host's pages are larger than 4 KiB its huge ones are larger too, and ranges of this size get none.
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

  Mapping() = default;
  /// Throws Error if the host has no room.
  explicit Mapping(std::size_t bytes, std::size_t alignment = platform::page_bytes());
  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] u8* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Throws Error if the host has no room.
  void protect(std::size_t offset, std::size_t bytes, Access access);
  [[nodiscard]] bool try_protect(std::size_t offset, std::size_t bytes, Access access) noexcept;
  /// Gives the pages back to the host; they read as zero afterwards. It may leave them writable.
  void discard(std::size_t offset, std::size_t bytes);
  /// A hint that these writable pages are about to be written.
  void populate(std::size_t offset, std::size_t bytes);
  void prefer_huge_pages(std::size_t offset, std::size_t bytes);

 private:
  u8* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tally::vm
