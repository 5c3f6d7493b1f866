#include "runtime/execution/backtrace.hpp"

#include <algorithm>
#include <array>

#include "runtime/debug/source_map.hpp"

namespace tally::runtime {
namespace {

using namespace std::string_view_literals;

/// What Motoko's runtime, and C's and C++'s libraries, call in order to trap.
constexpr std::array kTrapHelpers{"trap"sv,          "ic_trap"sv,          "rts_trap"sv,        "rts_trap_with"sv,
                                  "idl_trap_with"sv, "trap_with_prefix"sv, "bigint_trap"sv,     "abort"sv,
                                  "abort_message"sv, "__assert_fail"sv,    "std::terminate()"sv};
constexpr std::array kTrappingCrates{"ic0::"sv, "ic_cdk::"sv, "motoko_rts::"sv};
constexpr std::array kStandardCrates{"core::"sv, "alloc::"sv, "std::"sv, "__rustc::"sv};
/// In the standard crates, the functions that do nothing but start a panic or abort have these in their names.
constexpr std::array kPanicWords{"panic"sv, "_fail"sv, "abort"sv, "handle_error"sv};

/// A Rust path without generic arguments, and without the brackets around a method's type: the path of
/// `<core::option::Option<T>>::unwrap` is `core::option::Option::unwrap`.
std::string plain_path(std::string_view name) {
  if (name.starts_with('<')) name.remove_prefix(1);
  std::string path;
  std::size_t depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool is_arrow = i != 0 && name[i - 1] == '-';
    if (name[i] == '<') {
      if (depth == 0 && path.ends_with("::")) path.resize(path.size() - 2);
      ++depth;
    } else if (name[i] == '>' && !is_arrow) {
      if (depth != 0) --depth;
    } else if (depth == 0) {
      path += name[i];
    }
  }
  return path;
}

bool starts_with_any(std::string_view path, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return path.starts_with(start); });
}

/// Whether a panic is under way in it, so that all it calls is the panic's handler and hook.
bool is_panicking(std::string_view path) {
  // These two run the user's code, in order to catch its panics.
  if (path.starts_with("std::panicking::try") || path.starts_with("std::panicking::catch_unwind")) return false;
  return path.starts_with("core::panicking::") || path.starts_with("std::panicking::") ||
         path.ends_with("rust_begin_unwind") || path.starts_with("alloc::alloc::handle_alloc_error");
}

bool is_trap_helper(std::string_view path) {
  const std::size_t separator = path.rfind("::");
  const std::string_view last = separator != std::string_view::npos ? path.substr(separator + 2) : path;
  const auto is_listed = [](std::string_view name) { return std::ranges::count(kTrapHelpers, name) != 0; };
  if (is_listed(path) || (starts_with_any(path, kTrappingCrates) && is_listed(last))) return true;
  if (!starts_with_any(path, kStandardCrates)) return false;
  const auto is_in_path = [&](std::string_view word) { return path.find(word) != std::string_view::npos; };
  return last == "unwrap" || last == "expect" || std::ranges::any_of(kPanicWords, is_in_path);
}

/// A compiler gives no line to an instruction that it has made up, or merged from several lines. A segment that starts
/// with one is shown at the next line. For any other, a line nearby would mislead, so only its file is taken.
std::vector<SourceFrame> source_frames(const Program& program, vm::BacktraceFrame frame, bool starts_segment) {
  constexpr u32 kNearBytes = 512;
  const SourceMap* map = program.source_map("");
  if (map == nullptr) return {SourceFrame{}};
  std::vector<SourceFrame> parts = map->frames_at(frame.offset);
  const ByteView body = program.module().functions[frame.function].body;
  if (parts.back().file != nullptr || body.empty()) return parts;

  const u32 start = program.module().offset_of(body.data());
  for (u32 distance = 1; distance <= kNearBytes; ++distance) {
    const u32 offset = starts_segment ? frame.offset + distance : frame.offset - distance;
    if (offset < start || offset >= start + body.size()) break;
    std::vector<SourceFrame> near = map->frames_at(offset);
    if (starts_segment && near.back().file != nullptr) return near;
    if (near.size() < parts.size()) continue;
    const SourceFrame& same_depth = near[parts.size() - 1];
    if (same_depth.file != nullptr && same_depth.inlined_function == parts.back().inlined_function) {
      parts.back().file = same_depth.file;
      break;
    }
  }
  return parts;
}

}  // namespace

std::vector<TrapFrame> trap_frames(const Program& program, std::span<const vm::BacktraceFrame> backtrace,
                                   bool is_at_limit) {
  std::vector<TrapFrame> frames;
  for (const auto& [function, offset] : backtrace) {
    const std::vector<SourceFrame> parts = source_frames(program, {function, offset}, is_at_limit && frames.empty());
    for (std::size_t i = parts.size(); i-- != 0;) {
      const SourceFrame& part = parts[i];
      frames.push_back(
          {.name = i != 0 ? std::string(part.inlined_function) : program.language().plain_name(program, function),
           .function = function,
           .offset = offset,
           .inlined = i != 0,
           .file = part.file != nullptr ? part.file->label : "",
           .line = part.line});
    }
  }
  return frames;
}

void mark_machinery(std::span<TrapFrame> frames) {
  std::size_t count = 0;
  for (std::size_t i = 0; i + 1 < frames.size(); ++i) {
    const std::string path = plain_path(frames[i].name);
    if (is_panicking(path) || (i == count && is_trap_helper(path))) count = i + 1;
  }
  for (TrapFrame& frame : frames.first(count)) frame.machinery = true;
}

}  // namespace tally::runtime
