#include "vm/support/utf8.hpp"

#include <utf8proc.h>

#include <array>
#include <cassert>
#include <cstdint>
#include <cstring>

namespace tally::vm {
namespace {

/// A module's names can come to a megabyte, nearly all ASCII, so this passes over eight such bytes at a time.
void skip_ascii_words(std::string_view& text) {
  constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & kHighBits) != 0) return;
  }
}

}  // namespace

bool is_char(char32_t c) { return utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(c)); }

char32_t take_char(std::string_view& text) {
  assert(!text.empty());
  utf8proc_int32_t c = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? static_cast<char32_t>(c) : kInvalidChar;
}

void append_char(std::string& text, char32_t c) {
  assert(is_char(c));
  std::array<utf8proc_uint8_t, 4> bytes{};
  const utf8proc_ssize_t length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(c), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

bool is_utf8(std::string_view text) {
  for (skip_ascii_words(text); !text.empty(); skip_ascii_words(text)) {
    if (take_char(text) == kInvalidChar) return false;
  }
  return true;
}

}  // namespace tally::vm
