#include "vm/support/mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cassert>
#include <cerrno>
#include <cstring>

#include "tally/basics.hpp"

namespace tally::vm {
namespace {

[[noreturn]] void fail(const char* action, std::size_t bytes) {
  throw Error(fmt::format("out of host memory: cannot {} ({} bytes): {}", action, bytes, std::strerror(errno)));
}

/// The kernel would round a size up, and so reach the bytes beyond it.
[[maybe_unused]] bool are_whole_pages(std::size_t offset, std::size_t bytes) {
  return (offset | bytes) % platform::page_bytes() == 0;
}

int rights_of(Mapping::Access access) {
  switch (access) {
    case Mapping::Access::none: return PROT_NONE;
    case Mapping::Access::read: return PROT_READ;
    case Mapping::Access::read_write: return PROT_READ | PROT_WRITE;
    case Mapping::Access::read_execute: break;
  }
  return PROT_READ | PROT_EXEC;
}

}  // namespace

Mapping::Mapping(std::size_t bytes, std::size_t alignment) : size_(bytes) {
  assert(are_whole_pages(alignment, bytes));
  const std::size_t slack = alignment - platform::page_bytes();
  void* start = mmap(nullptr, bytes + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("reserve address space", bytes);
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % alignment;
  data_ = static_cast<u8*>(start) + before;
  if (before != 0) munmap(start, before);
  if (before != slack) munmap(data_ + bytes, slack - before);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

bool Mapping::try_protect(std::size_t offset, std::size_t bytes, Access access) noexcept {
  assert(are_whole_pages(offset, bytes));
  return bytes == 0 || mprotect(data_ + offset, bytes, rights_of(access)) == 0;
}

void Mapping::protect(std::size_t offset, std::size_t bytes, Access access) {
  if (!try_protect(offset, bytes, access)) fail("change the access to pages", bytes);
}

void Mapping::discard(std::size_t offset, std::size_t bytes) {
  assert(are_whole_pages(offset, bytes));
  if (bytes == 0 || madvise(data_ + offset, bytes, MADV_DONTNEED) == 0) return;
  // Pages that are locked in memory cannot be given back, but must read as zero all the same.
  protect(offset, bytes, Access::read_write);
  std::memset(data_ + offset, 0, bytes);
}

void Mapping::populate(std::size_t offset, std::size_t bytes) { madvise(data_ + offset, bytes, MADV_POPULATE_WRITE); }

void Mapping::prefer_huge_pages(std::size_t offset, std::size_t bytes) {
  madvise(data_ + offset, bytes, MADV_HUGEPAGE);
}

}  // namespace tally::vm
