// How a call's executions and traps are laid out, under --trace and on the network's page alike.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "tally/record.hpp"
#include "vm/support/text.hpp"

namespace tally::support {

struct TraceRow {
  /// Among the records.
  std::size_t position;
  std::size_t depth;
};

/// Sorts the records under their callers, and gives that tree depth first. It keeps its own stack, since a chain of
/// calls may be deeper than the native one.
inline std::vector<TraceRow> trace_rows(std::span<const MessageRecord> records) {
  // By the execution that made the call, and then by call context. Callers that are not among the records count as
  // none.
  std::map<std::uint64_t, std::map<std::uint64_t, std::vector<std::size_t>>> callees;
  for (std::size_t position = 0; position < records.size(); ++position) {
    const MessageRecord& record = records[position];
    const bool has_caller = std::ranges::binary_search(records, record.parent, {}, &MessageRecord::id);
    callees[has_caller ? record.parent : 0][record.call_context].push_back(position);
  }
  std::vector<TraceRow> rows;
  std::vector<TraceRow> next;
  const auto push_callees = [&](std::uint64_t caller, std::size_t depth) {
    const std::size_t first = next.size();
    for (const auto& [context, positions] : callees[caller]) {
      for (const std::size_t position : positions) next.push_back({position, depth});
    }
    std::reverse(next.begin() + static_cast<std::ptrdiff_t>(first), next.end());
  };
  push_callees(0, 0);
  while (!next.empty()) {
    rows.push_back(next.back());
    next.pop_back();
    push_callees(records[rows.back().position].id, rows.back().depth + 1);
  }
  return rows;
}

/// The frames of the trap, without the machinery of a panic.
inline std::span<const TrapFrame> shown_frames(const TrapReport& trap) {
  return {std::ranges::find(trap.frames, false, &TrapFrame::machinery), trap.frames.end()};
}

/// A run of frames that a recursion has made, or else a single frame.
struct Recursion {
  std::size_t length = 1;
  std::size_t rounds = 1;
};

/// Tries each length of a round, and picks the one whose repetitions cover the most frames.
inline Recursion recursion_at_start(std::span<const std::string> frames) {
  constexpr std::size_t kLongest = 64;
  Recursion best;
  for (std::size_t length = 1; length <= kLongest && 2 * length <= frames.size(); ++length) {
    const auto repeated = std::ranges::mismatch(frames.subspan(length), frames).in2 - frames.begin();
    const Recursion found{length, 1 + static_cast<std::size_t>(repeated) / length};
    if (found.rounds > 1 && found.length * found.rounds > best.length * best.rounds) best = found;
  }
  return best;
}

/// A line for each frame, but only one round of a recursion.
inline std::string backtrace_text(std::span<const std::string> frames) {
  std::string text;
  while (!frames.empty()) {
    const auto [length, rounds] = recursion_at_start(frames);
    const std::string count = length == 1 && rounds > 1 ? fmt::format(" ({} frames)", rounds) : "";
    for (const std::string& frame : frames.first(length)) text += fmt::format("    at {}{}\n", printable(frame), count);
    if (length > 1) text += fmt::format("    (these {} frames {} times)\n", length, rounds);
    frames = frames.subspan(length * rounds);
  }
  return text;
}

inline std::string backtrace_text(const TrapReport& trap) {
  std::vector<std::string> frames;
  for (const TrapFrame& frame : shown_frames(trap)) {
    const std::string line = frame.line != 0 ? fmt::format(":{}", frame.line) : "";
    frames.push_back(frame.file.empty() ? frame.name : fmt::format("{} ({}{})", frame.name, frame.file, line));
  }
  return backtrace_text(frames);
}

}  // namespace tally::support
