#include "abi/candid/unicode.hpp"

#include <algorithm>
#include <span>

#include "vm/support/utf8.hpp"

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

}  // namespace

bool is_invisible(char32_t c) { return within(kInvisible, c); }
bool is_combining(char32_t c) { return within(kCombining, c); }

std::size_t display_width(std::string_view text) {
  std::size_t width = std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; }) - text.begin();
  text.remove_prefix(width);
  while (!text.empty()) {
    const char32_t c = vm::take_char(text);
    width += is_combining(c) ? 0 : within(kWide, c) ? 2 : 1;
  }
  return width;
}

}  // namespace tally::candid
