// The addresses of one module's machine code, which is added function by function while other threads run it.
#pragma once

#include <functional>
#include <optional>

#include "vm/support/mapping.hpp"

namespace tally::jit {

/// An offset in a CodeSpace. Any two are within reach of a 32-bit displacement.
enum class Address : u32 {};

constexpr Address operator+(Address address, u32 bytes) {
  return static_cast<Address>(static_cast<u32>(address) + bytes);
}

/// A writable table comes first, and then the code. No page is ever writable and executable at once.
/// The caller lets only one thread at a time change it.
class CodeSpace {
 public:
  /// Throws Error if the host has no room.
  CodeSpace(std::size_t table_bytes, std::size_t module_bytes);

  [[nodiscard]] u8* base() const { return mapping_.data(); }
  [[nodiscard]] u8* at(Address address) const { return base() + static_cast<u32>(address); }
  [[nodiscard]] Address address_of(const void* pointer) const {
    return static_cast<Address>(static_cast<const u8*>(pointer) - base());
  }
  [[nodiscard]] bool contains(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(base()) < mapping_.size();
  }
  [[nodiscard]] std::size_t bytes_in_use() const { return end_; }
  [[nodiscard]] bool is_nearly_empty() const { return end_ < mapping_.size() / 16; }

  /// Room for code. Throws Error if the space is full.
  Address allocate(std::size_t bytes);

  /// Makes a range writable while `change` runs. A thread that runs code in those pages meanwhile takes a fault, and
  /// the JIT's fault handler has it try again. Throws Error if the host has no room.
  void edit(Address first, Address end, const std::function<void()>& change);
  /// The same for all the code, and all that `change` adds. Edits within it cost no call of the kernel.
  void edit_all(const std::function<void()>& change);

 private:
  vm::Mapping mapping_;
  std::size_t code_start_;
  std::size_t end_;
  /// During `edit_all`: where the writable pages end.
  std::optional<std::size_t> open_end_;
};

}  // namespace tally::jit
