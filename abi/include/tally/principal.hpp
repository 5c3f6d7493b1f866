// The identity of a canister or a user.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tally/basics.hpp"

namespace tally {

/// Up to 29 bytes, stored inline. Shorter principals order first, then by their bytes.
class Principal {
 public:
  static constexpr std::size_t kMaxBytes = 29;

  /// The empty principal, which is the management canister's.
  constexpr Principal() = default;

  /// `aaaaa-aa`
  static constexpr Principal management() { return {}; }

  /// `2vxsx-fae`
  static constexpr Principal anonymous() {
    Principal principal;
    principal.size_ = 1;
    principal.bytes_[0] = 4;
    return principal;
  }

  /// Throws Error if there are more than kMaxBytes.
  static Principal from_bytes(ByteView bytes);

  /// Reads the dashed form, in either case. Throws Error if the characters, the grouping or the checksum are wrong.
  static Principal from_text(std::string_view text);

  /// A view that lasts as long as this object does.
  [[nodiscard]] constexpr ByteView bytes() const { return {bytes_.data(), size_}; }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t hash() const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes_.data()), size_});
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): the check mistakes the comparison with zero that this implies.
  friend constexpr auto operator<=>(const Principal&, const Principal&) = default;

 private:
  std::uint8_t size_ = 0;
  std::array<std::uint8_t, kMaxBytes> bytes_{};  // Zero beyond size_, so that whole arrays compare.
};

}  // namespace tally

template <>
struct std::hash<tally::Principal> {
  std::size_t operator()(const tally::Principal& principal) const noexcept { return principal.hash(); }
};
