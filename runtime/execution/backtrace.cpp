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
constexpr std::array kPanicWords{"panic"sv, "_fail"sv, "abort"sv};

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
         path.ends_with("rust_begin_unwind");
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

}  // namespace

std::vector<TrapFrame> trap_frames(const Program& program, std::span<const vm::BacktraceFrame> backtrace) {
  const SourceMap* source_map = program.source_map();
  std::vector<TrapFrame> frames;
  for (const auto& [function, offset] : backtrace) {
    const std::vector<SourceFrame> parts =
        source_map != nullptr ? source_map->frames_at(offset) : std::vector<SourceFrame>(1);
    for (std::size_t i = parts.size(); i-- != 0;) {
      const SourceFrame& part = parts[i];
      frames.push_back({.name = i != 0 ? std::string(part.inlined_function) : program.frame_name(function),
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
