#include "runtime/profile/model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/code/program.hpp"
#include "runtime/debug/names.hpp"

namespace tally::profile {
namespace {

constexpr std::size_t kLabelledCanisters = 3;

}  // namespace

std::string file_of(const Line& line, const std::vector<File>& files) {
  switch (line.kind) {
    case Line::Kind::source: return files[line.file].label;
    case Line::Kind::entry: return "[entry code]";
    case Line::Kind::pages: return "[page charges]";
    case Line::Kind::collection: return "[garbage collection]";
    case Line::Kind::unknown: break;
  }
  return "[no line]";
}

std::string label_of(const Line& line, const std::vector<File>& files, const std::vector<Frame>& frames) {
  if (line.kind == Line::Kind::source) return fmt::format("{}:{}", files[line.file].label, line.number);
  if (line.frame == kNone || line.kind == Line::Kind::collection) return file_of(line, files);
  const Frame& frame = frames[line.frame];
  // Where a function has no lines at all, it goes without saying.
  if (line.kind == Line::Kind::unknown && frame.line == kNone) return runtime::short_name(frame.name);
  return fmt::format("{} {}", file_of(line, files), runtime::short_name(frame.name));
}

bool Program::reports_blocks() const {
  return module && !runtime::Program::of(*module)->code->options().watched.allocator.empty();
}

void Program::add_canister(const std::string& name) {
  if (canisters.size() <= kLabelledCanisters && std::ranges::count(canisters, name) == 0) canisters.push_back(name);
}

std::string Program::label() const {
  std::string text;
  for (std::size_t i = 0; i < std::min(canisters.size(), kLabelledCanisters); ++i) {
    text += (i == 0 ? "" : ", ") + canisters[i];
  }
  return canisters.size() > kLabelledCanisters ? text + ", …" : text;
}

}  // namespace tally::profile
