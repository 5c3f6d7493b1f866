#include "tools/cli/script/prompt.hpp"

#include <fmt/core.h>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/output.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/script/runner.hpp"
#include "tools/cli/script/terminal.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

void report(const Error& error) { fmt::print(stderr, "error: {}\n", printable(error.what(), "\n")); }

/// Says what went wrong, where a script would end.
void survive(const std::function<void()>& action) try { action(); } catch (const Failure& failure) {
  fmt::print(stderr, "{}\n", printable(failure.message, "\n"));
} catch (const Cancelled&) {
  fmt::print(stderr, "interrupted\n");
} catch (const Error& error) {
  report(error);
}

}  // namespace

void run_prompt(const Options& options, Session& session, const std::function<void()>& keep) {
  const CtrlC ctrl_c(CtrlC::Second::is_harmless);
  Terminal terminal;
  Script script("<prompt>", [&](bool continues) { return terminal.read_line(continues); });
  script.on_faulty_line = report;
  Runner runner(script, "", options, session);
  runner.rolls_back = true;
  terminal.on_tab = [&](std::string_view line) { return complete(line, session.names, runner.variables()); };
  fmt::print(stderr, "Tab completes statements, canisters and methods. Ctrl-D ends the session.\n");

  for (bool has_ended = false; !has_ended;) {
    std::optional<Statement> statement;
    survive([&] {
      statement = script.next();
      has_ended = !statement;
    });
    if (!statement) continue;
    const bool shows_table = !options.json && is_any_profiled({&*statement, 1});
    if (shows_table) session.excerpt.emplace(session.title, options.profile_options);
    const std::uint64_t before = runner.statements_run();
    survive([&] { runner.run(*statement); });
    survive([&] { runner.check_last_reject(); });
    if (session.excerpt && shows_table && session.excerpt->messages() != 0)
      fmt::print("{}", profile_text(*session.excerpt, options));
    session.excerpt.reset();
    flush_output();
    if (runner.statements_run() != before) survive(keep);
  }
}

}  // namespace tally::cli
