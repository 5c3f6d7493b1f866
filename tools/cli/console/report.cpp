#include "tools/cli/console/report.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// For the end of a trace's row.
std::string remarks_on(const MessageRecord& record) {
  std::vector<std::string> remarks;
  if (record.collection_instructions.value_or(0) != 0)
    remarks.push_back(with_separators(record.collection_instructions.value_or(0)) + " for garbage collection");
  if (const auto remark = record.trap ? "trapped" : share_of_limit(record.instructions, record.limit))
    remarks.push_back(*remark);
  return remarks.empty() ? "" : fmt::format("  ({})", fmt::join(remarks, "; "));
}

std::string frame_text(const TrapFrame& frame) {
  if (frame.file.empty()) return frame.name;
  if (frame.line == 0) return fmt::format("{} ({})", frame.name, frame.file);
  return fmt::format("{} ({}:{})", frame.name, frame.file, frame.line);
}

/// A run of frames that a recursion has made, or else a single frame.
struct Recursion {
  std::size_t length = 1;
  std::size_t rounds = 1;
};

/// Tries each length of a round, and picks the one whose repetitions cover the most frames.
Recursion recursion_at_start(std::span<const std::string> frames) {
  constexpr std::size_t kLongest = 64;
  Recursion best;
  for (std::size_t length = 1; length <= kLongest && 2 * length <= frames.size(); ++length) {
    const auto repeated = std::ranges::mismatch(frames.subspan(length), frames).in2 - frames.begin();
    const Recursion found{length, 1 + static_cast<std::size_t>(repeated) / length};
    if (found.rounds > 1 && found.length * found.rounds > best.length * best.rounds) best = found;
  }
  return best;
}

}  // namespace

/// Sorts the records under their callers, and then prints that tree depth first. It keeps its own stack, since a chain
/// of calls may be deeper than the native one.
std::string trace_of(std::span<const MessageRecord> records, Costs costs, const Namer& name_of_canister) {
  constexpr std::size_t kDeepestIndent = 24;
  // By the execution that made the call, and then by call context. Callers that are not among the records count as
  // none.
  std::map<std::uint64_t, std::map<std::uint64_t, std::vector<const MessageRecord*>>> callees;
  for (const MessageRecord& record : records) {
    const std::uint64_t caller = record.parent >= records[0].id ? record.parent : 0;
    callees[caller][record.call_context].push_back(&record);
  }

  // Under ic-2025 the heap's pages are charged once the counters have stopped. Otherwise the counters include pages.
  const bool pages_come_after = costs == Costs::ic_2025;
  const std::string_view pages_heading = pages_come_after ? "+ pages" : "incl. pages";
  const std::size_t pages_width = pages_heading.size() + 4;
  std::string text =
      fmt::format("{:>15} {:>15} {:>{}}  message\n", "counter 0", "counter 1", pages_heading, pages_width);
  std::vector<std::pair<const MessageRecord*, std::size_t>> to_print;
  const auto push_callees = [&](std::uint64_t caller, std::size_t depth) {
    const std::size_t first = to_print.size();
    for (const auto& [context, executions] : callees[caller]) {
      for (const MessageRecord* record : executions) to_print.emplace_back(record, depth);
    }
    std::reverse(to_print.begin() + static_cast<std::ptrdiff_t>(first), to_print.end());
  };
  push_callees(0, 0);
  while (!to_print.empty()) {
    const auto [record, depth] = to_print.back();
    to_print.pop_back();
    std::string indent;
    for (std::size_t i = 0; i < std::min(depth, kDeepestIndent); ++i) indent += i + 1 == depth ? "├─ " : "│  ";
    const std::uint64_t charged_after = record->heap_page_instructions;
    const std::uint64_t pages = pages_come_after ? charged_after : record->page_instructions;
    const std::string call = fmt::format("{}.{}", name_of_canister(record->canister), record->method);
    text += fmt::format("{:>15} {:>15} {:>{}}  {}{} {}{}\n", with_separators(record->instructions - charged_after),
                        with_separators(record->call_context_instructions - charged_after), with_separators(pages),
                        pages_width, indent, name_of(record->entry),
                        printable(continues_call(record->entry) ? "of " + call : call), remarks_on(*record));
    push_callees(record->id, depth + 1);
  }
  return text;
}

std::span<const TrapFrame> shown_frames(const TrapReport& trap) {
  return {std::ranges::find(trap.frames, false, &TrapFrame::machinery), trap.frames.end()};
}

std::string backtrace_text(std::span<const std::string> frames) {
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

std::string explain_trap(const MessageRecord& record, const Namer& name_of_canister) {
  const TrapReport& trap = *record.trap;
  std::vector<std::string> frames;
  std::ranges::transform(shown_frames(trap), std::back_inserter(frames), frame_text);
  std::string text =
      fmt::format("trap in {} {}.{}: {}\n{}", name_of(record.entry), printable(name_of_canister(record.canister)),
                  printable(record.method), printable(trap.message, "\n"), backtrace_text(frames));
  if (trap.call_chain.size() > 1) {
    std::vector<std::string> steps;
    steps.reserve(trap.call_chain.size());
    for (const CallStep& step : trap.call_chain)
      steps.push_back(printable(name_of_canister(step.canister) + "." + step.method));
    text += fmt::format("  calls: {}\n", fmt::join(steps, " -> "));
  }
  if (trap.error != ErrorCode::canister_instruction_limit_exceeded) return text;
  if (record.call_tree.empty()) return text + "  'tally profile', or --profile, names the hottest functions\n";
  constexpr std::size_t kHottest = 3;
  Profile profile;
  profile.add(record);
  std::vector<FunctionCost> functions = profile.functions();
  std::erase_if(functions, [](const FunctionCost& function) { return function.self == 0; });
  std::vector<std::string> hottest;
  for (const FunctionCost& function : std::span(functions).first(std::min(kHottest, functions.size()))) {
    hottest.push_back(fmt::format("{} ({})", function.name, with_separators(function.self)));
  }
  return text + fmt::format("  hottest functions: {}\n", fmt::join(hottest, ", "));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_separators(count), noun, count == 1 ? "" : "s");
}

std::string utc_text(std::uint64_t time) {
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::duration<std::uint64_t, std::nano>(time));
  return fmt::format("{:%F %T} UTC", fmt::gmtime(static_cast<std::time_t>(seconds.count())));
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    line.append(text.substr(0, end)).push_back(' ');
    text.remove_prefix(std::min(text.find_first_not_of(" \n", end), text.size()));
  }
  return line.append(text);
}

std::string cycles_text(const CyclesBurnt& cycles) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < CyclesBurnt::kCauses; ++i) {
    const auto cause = static_cast<CyclesCause>(i);
    if (cycles[cause] != 0) parts.push_back(fmt::format("{} {}", name_of(cause), with_separators(cycles[cause])));
  }
  if (parts.empty()) return "0 cycles";
  return fmt::format("{} cycles: {}", with_separators(cycles.total()), fmt::join(parts, "; "));
}

std::string profile_text(const Profile& profile, const Options& options) {
  constexpr std::size_t kFullRows = 20;
  return fmt::format(
      "\n{}: {}", name_of(options.costs),
      options.full_tables ? profile.table(options.top.value_or(kFullRows)) : profile.summary(options.top));
}

std::optional<std::string_view> reply_as_text(ByteView reply) {
  const std::string_view text = text_of(reply);
  if (text.empty() || text.starts_with("DIDL") || printable(text, "\n\r\t") != text) return std::nullopt;
  return text;
}

}  // namespace tally::cli
