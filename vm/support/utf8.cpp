#include "vm/support/utf8.hpp"

#include <wabt/utf8.h>

#include <cstdint>
#include <cstring>

namespace tally::vm {

bool is_utf8(std::string_view text) {
  // A module's names can come to a megabyte, nearly all ASCII, and wabt takes a byte at a time.
  constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & kHighBits) != 0) break;
  }
  return wabt::IsValidUtf8(text.data(), text.size());
}

}  // namespace tally::vm
