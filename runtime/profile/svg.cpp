// A flame graph as a picture without scripts, for places that show no others, such as a pull request.
#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "runtime/profile/totals.hpp"
#include "runtime/profile/writers.hpp"
#include "vm/support/text_table.hpp"

namespace tally::profile {
namespace {

constexpr double kWidth = 1200;
constexpr double kNarrowestBox = 0.2;
constexpr double kCharacterWidth = 6.7;
constexpr double kPadding = 3;
constexpr u32 kRowHeight = 18;

std::string xml_text(std::string_view text) {
  std::string out;
  for (const char c : text) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      default: out += c;
    }
  }
  return out;
}

/// The end of a long name says most.
std::string fitted(const std::string& name, double width) {
  const auto room = static_cast<std::size_t>(std::max(0.0, (width - 2 * kPadding) / kCharacterWidth));
  if (name.size() <= room) return name;
  if (room < 4) return "";
  std::size_t start = name.size() - room + 1;
  while ((name[start] & 0xc0) == 0x80) ++start;
  return "…" + name.substr(start);
}

std::string colour(const Frame& frame) {
  switch (frame.kind) {
    case Frame::Kind::function:
    case Frame::Kind::inlined: break;
    case Frame::Kind::system_api: return "#9fd0f2";
    case Frame::Kind::pages: return "#cdb8f2";
    case Frame::Kind::root:
    case Frame::Kind::call:
    case Frame::Kind::callback: return "#c3cbd8";
  }
  // A function's shade of orange follows from its name, so that it is the same wherever it appears.
  u32 hash = 0;
  for (const unsigned char c : frame.name) hash = hash * 31 + c;
  return fmt::format("#fa{:02x}{:02x}", 170 + hash % 55, 115 + hash / 55 % 30);
}

}  // namespace

void write_svg(std::ostream& out, const Stacks& stacks) {
  const Totals totals(stacks);
  std::string boxes;
  u32 rows = 1;
  std::vector<double> next_x{0};
  for (const auto [position, depth] : totals.depth_first) {
    const u64 total = totals.nodes[position];
    const double share = percent(total, stacks.instructions());
    const double width = depth == 0 ? kWidth : kWidth * share / 100;
    const double x = next_x[depth];
    next_x.resize(depth + 2);
    next_x[depth] += width;
    next_x[depth + 1] = x;
    if (width < kNarrowestBox) continue;

    const Frame& frame = stacks.frames()[stacks.nodes()[position].frame];
    rows = std::max(rows, depth + 1);
    const std::string count = fmt::format(": {} instructions", with_separators(total));
    boxes += fmt::format(R"(<g><title>{}{} ({:.2f}%)</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" )"
                         R"(fill="{}" stroke="#fff" stroke-width="0.5"/><text x="{:.2f}" y="{}">{}</text></g>)"
                         "\n",
                         xml_text(frame.name), count, share, x, depth * kRowHeight, width, kRowHeight, colour(frame),
                         x + kPadding, depth * kRowHeight + 13,
                         xml_text(fitted(depth == 0 ? frame.name + count : frame.name, width)));
  }
  out << fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
                     R"(font-family="monospace" font-size="11">)",
                     kWidth, rows * kRowHeight)
      << '\n'
      << boxes << "</svg>\n";
}

}  // namespace tally::profile
