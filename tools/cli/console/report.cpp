#include "tools/cli/console/report.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "tools/support/trace.hpp"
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

}  // namespace

std::string trace_of(std::span<const MessageRecord> records, Costs costs, const Namer& name_of_canister) {
  constexpr std::size_t kDeepestIndent = 24;
  // Under ic-2025 the heap's pages are charged once the counters have stopped. Otherwise the counters include pages.
  const bool pages_come_after = costs == Costs::ic_2025;
  const std::string_view pages_heading = pages_come_after ? "+ pages" : "incl. pages";
  const std::size_t pages_width = pages_heading.size() + 4;
  std::string text =
      fmt::format("{:>15} {:>15} {:>{}}  message\n", "counter 0", "counter 1", pages_heading, pages_width);
  for (const auto [position, depth] : support::trace_rows(records)) {
    const MessageRecord& record = records[position];
    std::string indent;
    for (std::size_t i = 0; i < std::min(depth, kDeepestIndent); ++i) indent += i + 1 == depth ? "├─ " : "│  ";
    const std::uint64_t pages = pages_come_after ? record.heap_page_instructions : record.page_instructions;
    const std::string call = fmt::format("{}.{}", name_of_canister(record.canister), record.method);
    text += fmt::format("{:>15} {:>15} {:>{}}  {}{} {}{}\n", with_separators(record.counter_0()),
                        with_separators(record.counter_1()), with_separators(pages), pages_width, indent,
                        name_of(record.entry), printable(continues_call(record.entry) ? "of " + call : call),
                        remarks_on(record));
  }
  return text;
}

std::string explain_trap(const MessageRecord& record, const Namer& name_of_canister) {
  const TrapReport& trap = *record.trap;
  std::string text =
      fmt::format("trap in {} {}.{}: {}\n{}", name_of(record.entry), printable(name_of_canister(record.canister)),
                  printable(record.method), printable(trap.message, "\n"), support::backtrace_text(trap));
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
