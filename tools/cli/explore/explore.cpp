// tally explore.
#include <fmt/core.h>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/explore/explorer.hpp"
#include "tools/cli/explore/story.hpp"
#include "tools/cli/script/standard_input.hpp"
#include "tools/cli/search/replay_command.hpp"
#include "tools/cli/search/status_line.hpp"
#include "tools/cli/session/saved_state.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// --json is for the search's result. The session must not collect JSON for the messages that it tries.
Options without_json(Options options) {
  options.json = false;
  return options;
}

Exploration search(Interleaving& interleaving, Runner& runner, Subnet& subnet, const Options& options) {
  const Deadline deadline(options.search_seconds.value_or(kSearchSeconds));
  runner.deadline = deadline;
  StatusLine status;
  subnet.hooks().on_slice = [&](const Progress& /*progress*/) {
    if (deadline.has_passed()) subnet.cancel();
    return true;
  };
  const auto show = [&](std::uint64_t states) {
    status.update([&] { return fmt::format("{:.0f} s: {}", deadline.elapsed_seconds(), counted(states, "state")); });
  };
  constexpr std::uint64_t kMostMebibytes = ~std::uint64_t{0} >> 20;
  Exploration found;
  try {
    found = explore(interleaving, {.with_faults = options.with_faults,
                                   .deadline = deadline,
                                   .memory_bytes = std::min(options.memory_mebibytes, kMostMebibytes) << 20,
                                   .on_progress = show});
  } catch (const Cancelled&) {
    if (!deadline.has_passed()) throw;
    found.end = Exploration::End::out_of_time;
  }
  subnet.hooks().on_slice = nullptr;
  runner.deadline = Deadline();
  return found;
}

void print_pass(const Exploration& found, const Options& options) {
  const bool is_whole = found.end == Exploration::End::finished;
  const char* const bound = found.end == Exploration::End::out_of_time ? "time" : "memory";
  if (options.json) {
    print_json({{"result", is_whole ? "passed" : "partial"},
                {"states", found.states},
                {"bound", json::text_or_null(is_whole ? "" : bound)}});
  } else if (is_whole) {
    const std::string states = found.states == 0 ? "" : fmt::format(" ({})", counted(found.states, "state"));
    fmt::print("The script passes in all orders{}{}.\n", options.with_faults ? ", with faults" : "", states);
  } else {
    fmt::print("The search was partial: it ran out of {0} after {1}, and found no failure. --{0} gives it more.\n",
               bound, counted(found.states, "state"));
  }
}

void print_story(const Story& story, const Exploration& found, const std::string& token, const Options& options) {
  if (options.json) {
    print_json({{"result", "failed"},
                {"states", found.states},
                {"failure", story.failure},
                {"order", token},
                {"steps", story.lines}});
    return;
  }
  constexpr std::size_t kLinesShown = 200;
  const std::size_t hidden = story.lines.size() - std::min(story.lines.size(), kLinesShown);
  fmt::print("The script fails in this order:\n\n");
  if (hidden != 0) fmt::print("  ({})\n", counted(hidden, "earlier line"));
  for (const std::string& line : std::span(story.lines).subspan(hidden)) fmt::print("  {}\n", printable(line));
  fmt::print("\n{}\n\nTo run that order again, also with --trace or --profile:\n  {} --order {}\n",
             printable(story.failure, "\n"), replay_command(options.subject, options), token);
}

}  // namespace

int explore_command(const Options& asked) {
  SavedState state(without_json(asked), StateFolder::Access::read);
  state.expect_to_exist();
  const Options& options = state.options();
  Session session(options, state.subnet_options(), "");
  session.silence();
  state.load(session);
  Script script = open_script(options.subject);
  const std::vector<Statement> statements = script.all();
  Runner runner(script, std::filesystem::path(options.subject).parent_path(), options, session);
  runner.is_silent = true;

  const CtrlC ctrl_c;
  Interleaving interleaving(statements, runner, session);
  const Interleaving::Saved before = interleaving.save();
  const Exploration found = search(interleaving, runner, session.subnet, options);
  if (!found.failing_order) {
    print_pass(found, asked);
    return found.end == Exploration::End::finished || options.allows_partial ? kSuccess : kPartial;
  }
  interleaving.restore(before);
  const Story story = tell(*found.failing_order, script, interleaving, session);
  print_story(story, found, found.failing_order->token(statements), asked);
  if (story.is_error) throw Error(story.failure);
  return kFailure;
}

}  // namespace tally::cli
