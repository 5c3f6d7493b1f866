#include "jit/x64/code_space.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <utility>

#include "tally/basics.hpp"

namespace tally::jit {
namespace {

using vm::Mapping;
using vm::platform::page_bytes;

/// The space is far larger than real code needs, since only what is written takes memory.
constexpr std::size_t kLeastSpaceBytes = std::size_t{256} << 20;
constexpr std::size_t kMostSpaceBytes = std::size_t{1} << 30;
constexpr std::size_t kSpacePerModuleByte = 256;
constexpr std::size_t kCodeAlignment = 32;
constexpr std::size_t kOpenedAtOnce = 64 << 10;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

CodeSpace::CodeSpace(std::size_t table_bytes, std::size_t module_bytes)
    : mapping_(
          round_up(std::min(kLeastSpaceBytes + kSpacePerModuleByte * module_bytes, kMostSpaceBytes), page_bytes())),
      code_start_(round_up(table_bytes, page_bytes())),
      end_(code_start_) {
  mapping_.protect(0, end_, Mapping::Access::read_write);
}

Address CodeSpace::allocate(std::size_t bytes) {
  const std::size_t start = round_up(end_, kCodeAlignment);
  if (bytes > mapping_.size() - start) {
    throw Error(fmt::format("the module's machine code would take more than {} MiB", mapping_.size() >> 20));
  }
  end_ = start + bytes;
  return static_cast<Address>(start);
}

void CodeSpace::edit(Address first, Address end, const std::function<void()>& change) {
  if (open_end_) {
    if (static_cast<u32>(end) > *open_end_) {
      const std::size_t more = std::min(round_up(static_cast<u32>(end), kOpenedAtOnce), mapping_.size()) - *open_end_;
      mapping_.protect(*open_end_, more, Mapping::Access::read_write);
      mapping_.populate(*open_end_, more);
      *open_end_ += more;
    }
    return change();
  }
  const std::size_t from = static_cast<u32>(first) / page_bytes() * page_bytes();
  const std::size_t bytes = round_up(static_cast<u32>(end), page_bytes()) - from;
  try {
    mapping_.protect(from, bytes, Mapping::Access::read_write);
    change();
  } catch (...) {
    static_cast<void>(mapping_.try_protect(from, bytes, Mapping::Access::read_execute));
    throw;
  }
  mapping_.protect(from, bytes, Mapping::Access::read_execute);
}

void CodeSpace::edit_all(const std::function<void()>& change) {
  const auto close = [&] {
    const std::size_t bytes = *std::exchange(open_end_, std::nullopt) - code_start_;
    mapping_.protect(code_start_, bytes, Mapping::Access::read_execute);
  };
  open_end_ = code_start_;
  try {
    edit(static_cast<Address>(code_start_), static_cast<Address>(end_), change);
  } catch (...) {
    close();
    throw;
  }
  close();
}

}  // namespace tally::jit
