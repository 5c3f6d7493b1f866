// Reads the binary format's primitives, and reports errors with their place.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

#include "vm/module/module.hpp"

namespace tally::vm {

class Reader {
 public:
  Reader(const Module& module, ByteView range, std::optional<u32> function = {})
      : module_(&module), at_(range.data()), end_(range.data() + range.size()), function_(function) {}

  [[nodiscard]] const u8* position() const { return at_; }
  [[nodiscard]] std::size_t remaining() const { return end_ - at_; }
  [[nodiscard]] bool done() const { return at_ == end_; }

  [[noreturn]] void fail(std::string_view cause) const { fail_at(at_, cause); }
  [[noreturn]] void fail_at(const u8* place, std::string_view cause) const;

  [[nodiscard]] u8 peek() const {
    if (done()) [[unlikely]]
      fail_at_end();
    return *at_;
  }
  u8 byte() {
    const u8 value = peek();
    ++at_;
    return value;
  }
  ByteView bytes(u64 count) {
    if (count > remaining()) fail_at_end();
    at_ += count;
    return {at_ - count, count};
  }
  template <typename T>
  T fixed() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  /// A LEB128 integer of at most `kBits` bits.
  template <typename T, u32 kBits = 8 * sizeof(T)>
  T leb() {
    if (done() || *at_ >= 0x80) return static_cast<T>(long_leb<kBits, std::is_signed_v<T>>());
    const u8 value = *at_++;
    return static_cast<T>(std::is_signed_v<T> && value >= 0x40 ? value - 0x80 : value);
  }

  /// An index below `count`; `what` names the index space.
  u32 index(std::size_t count, std::string_view what) {
    const u8* place = at_;
    const u32 value = leb<u32>();
    if (value >= count) [[unlikely]]
      fail_unknown(place, what, value);
    return value;
  }
  /// The length of a vector, whose items take a byte or more each.
  u32 count(std::string_view what, u64 limit = ~u32{0});
  std::string_view name();
  ValType value_type();
  ValType reference_type();

 private:
  template <u32 kBits, bool kIsSigned>
  u64 long_leb();
  [[noreturn]] void fail_at_end() const;
  [[noreturn]] void fail_unknown(const u8* place, std::string_view what, u32 index) const;

  const Module* module_;
  const u8* at_;
  const u8* end_;
  std::optional<u32> function_;
};

}  // namespace tally::vm
