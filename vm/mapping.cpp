#include "vm/mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "tally/basics.hpp"

namespace tally::vm {
namespace {

[[noreturn]] void fail(const char* action, std::size_t bytes) {
  throw Error(fmt::format("out of host memory: cannot {} ({} bytes): {}", action, bytes, std::strerror(errno)));
}

}  // namespace

Mapping::Mapping(std::size_t bytes) : size_(bytes) {
  void* data = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) fail("reserve address space", bytes);
  data_ = static_cast<u8*>(data);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::protect(std::size_t offset, std::size_t bytes, Access access) {
  const int rights =
      access == Access::none ? PROT_NONE : PROT_READ | (access == Access::read_write ? PROT_WRITE : PROT_EXEC);
  if (bytes != 0 && mprotect(data_ + offset, bytes, rights) != 0) fail("change the access to pages", bytes);
}

void Mapping::discard(std::size_t offset, std::size_t bytes) {
  // Pages that are locked in memory cannot be given back, but must read as zero all the same.
  if (bytes != 0 && madvise(data_ + offset, bytes, MADV_DONTNEED) != 0) std::memset(data_ + offset, 0, bytes);
}

void Mapping::populate(std::size_t offset, std::size_t bytes) { madvise(data_ + offset, bytes, MADV_POPULATE_WRITE); }

void Mapping::prefer_huge_pages() { madvise(data_, size_, MADV_HUGEPAGE); }

void Mapping::truncate(std::size_t bytes) {
  if (bytes < size_ && munmap(data_ + bytes, size_ - bytes) == 0) size_ = bytes;
}

}  // namespace tally::vm
