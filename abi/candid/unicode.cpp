// UTF-8, and what Candid's printer needs to know about characters.
#include "abi/candid/unicode.hpp"

#include <algorithm>
#include <span>

#include "vm/support/integers.hpp"

namespace tally::candid {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

constexpr Range kInvisible[] = {
    {0x00, 0x1f},       {0x7f, 0xa0},       {0xad, 0xad},        {0x600, 0x605},   {0x61c, 0x61c},   {0x6dd, 0x6dd},
    {0x70f, 0x70f},     {0x1680, 0x1680},   {0x180e, 0x180e},    {0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f},
    {0x3000, 0x3000},   {0xe000, 0xf8ff},   {0xfdd0, 0xfdef},    {0xfeff, 0xfeff}, {0xfff0, 0xfffb}, {0xfffe, 0xffff},
    {0x1d173, 0x1d17a}, {0x323b0, 0xe00ff}, {0xe01f0, 0x10ffff},
};
constexpr Range kCombining[] = {
    {0x300, 0x36f},   {0x483, 0x489},   {0x1ab0, 0x1ace}, {0x1dc0, 0x1dff},
    {0x20d0, 0x20f0}, {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}, {0xe0100, 0xe01ef},
};
constexpr Range kWide[] = {
    {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},   {0xfe30, 0xfe6f},
    {0xff01, 0xff60}, {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd},
};

bool within(std::span<const Range> ranges, char32_t c) {
  const auto next = std::find_if(ranges.begin(), ranges.end(), [c](Range range) { return c <= range.last; });
  return next != ranges.end() && c >= next->first;
}

std::size_t encoded_length(char32_t c) { return c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4; }

}  // namespace

bool is_char(char32_t c) { return c < 0xd800 || (c > 0xdfff && c <= 0x10ffff); }

char32_t take_char(std::string_view& text) {
  const std::string_view start = text;
  const auto lead = static_cast<u8>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;

  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || start.size() < length) return kInvalidChar;
  char32_t c = lead & (0x7f >> length);
  for (const char next : start.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return kInvalidChar;
    c = c << 6 | (next & 0x3f);
  }
  if (!is_char(c) || encoded_length(c) != length) return kInvalidChar;
  text.remove_prefix(length - 1);
  return c;
}

void append_char(std::string& text, char32_t c) {
  const std::size_t length = encoded_length(c);
  const u32 lead_mark = length == 1 ? 0 : 0xf00 >> length;
  text += static_cast<char>(lead_mark | c >> (6 * (length - 1)));
  for (std::size_t left = length - 1; left > 0; --left)
    text += static_cast<char>(0x80 | (c >> (6 * (left - 1)) & 0x3f));
}

bool is_invisible(char32_t c) { return within(kInvisible, c); }
bool is_combining(char32_t c) { return within(kCombining, c); }

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const char32_t c = take_char(text);
    width += is_combining(c) ? 0 : within(kWide, c) ? 2 : 1;
  }
  return width;
}

}  // namespace tally::candid
