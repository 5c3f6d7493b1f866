// tally run.
#include "tools/cli/commands/run.hpp"

#include <fmt/core.h>

#include <csignal>

#include "tools/cli/console/json_report.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/console/warning.hpp"
#include "tools/cli/explore/order.hpp"
#include "tools/cli/script/prompt.hpp"
#include "tools/cli/script/standard_input.hpp"
#include "tools/cli/script/terminal.hpp"
#include "tools/cli/session/saved_state.hpp"
#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

/// One pass through a file, whose syntax is checked before anything runs, or through standard input.
class ScriptRun {
 public:
  ScriptRun(const std::string& path, const Options& options, Session& session, const BenchHook& on_bench)
      : script_(open_script(path)),
        statements_(path != "-" || options.order ? script_.all() : std::vector<Statement>()),
        runner_(script_, std::filesystem::path(path).parent_path(), options, session, on_bench),
        session_(session) {
    if (options.order) order_ = Order::from_token(*options.order, statements_);
    if (is_any_profiled(statements_)) session.begin_profile(ProfileScope::profiled_calls);
  }

  Runner& runner() { return runner_; }

  ExitStatus to_end() try {
    if (order_) {
      Interleaving interleaving(statements_, runner_, session_);
      follow(*order_, interleaving);
      return kSuccess;
    }
    for (const Statement& statement : statements_) runner_.run(statement);
    while (const std::optional<Statement> statement = script_.next()) runner_.run(*statement);
    runner_.check_last_reject();
    return kSuccess;
  } catch (const Failure& failure) {
    session_.end_steps();
    fmt::print(stderr, "{}\n", printable(failure.message, "\n"));
    return kFailure;
  }

 private:
  Script script_;
  std::vector<Statement> statements_;
  Runner runner_;
  Session& session_;
  std::optional<Order> order_;
};

/// Saves the work of the statements that came before an error, if there are any.
void keep_work(SavedState& state, const Session& session, std::uint64_t statements) {
  if (statements == 0) return;
  try {
    state.save(session);
    fmt::print(stderr, "note: {} keeps the work of the {} that ran to the end\n", printable(state.options().state),
               counted(statements, "statement"));
  } catch (const Error& error) {
    fmt::print(stderr, "error: nothing is saved: {}\n", printable(error.what(), "\n"));
  }
}

/// Each statement is all or nothing, so that however the script ends, the folder has the state between two of them.
ExitStatus run_and_save(SavedState& state, Session& session) {
  // A reader that stops early, such as `head`, must not cost the work.
  std::signal(SIGPIPE, SIG_IGN);
  ScriptRun run(state.options().subject, state.options(), session, {});
  run.runner().rolls_back = true;
  ExitStatus status = kSuccess;
  try {
    status = run.to_end();
  } catch (const Cancelled&) {
    keep_work(state, session, run.runner().statements_run());
    throw;
  } catch (const Error&) {
    keep_work(state, session, run.runner().statements_run());
    throw;
  }
  state.save(session);
  return status;
}

void warn_of_unawaited_calls(const Names& names) {
  if (names.started.empty()) return;
  const std::size_t others = names.started.size() - 1;
  warn(fmt::format("the call '{}'{} was started and never awaited", names.started.begin()->first,
                   others == 0 ? "" : fmt::format(", like {} more,", with_separators(others))));
}

/// The table of the `profile` statements, or of the whole script if it has none and a flag asks for a profile.
void print_profile(const Options& options, const Session& session, bool shows_each_statement) {
  const bool has_statements = session.profile_scope() == ProfileScope::profiled_calls;
  if (!has_statements && !options.code().profile) {
    if (options.by_function) warn("--by-function has no effect, since nothing was profiled");
    if (options.profile_options.innermost_lines) warn("--innermost-lines has no effect, since nothing was profiled");
  }
  const bool has_table = has_statements ? !shows_each_statement : options.code().profile;
  if (!has_table) return;
  if (!has_statements && !options.asks_for_tables()) {
    // With --profile alone, standard output holds nothing but the replies.
    fmt::print(stderr, "{}", profile_text(session.profile, options));
  } else if (options.json) {
    print_json(profile_json(session.profile));
  } else {
    fmt::print("{}", profile_text(session.profile, options));
  }
}

}  // namespace

ExitStatus run_script(const std::string& path, const Options& options, Session& session, const BenchHook& on_bench) {
  return ScriptRun(path, options, session, on_bench).to_end();
}

int run_command(const Options& asked) {
  Options with_profile = asked;
  with_profile.profile = asked.asks_for_tables();
  // An order fits only the state that it was found in, so --order does not change the folder.
  const bool saves = !asked.order && !asked.no_save;
  SavedState state(with_profile, saves ? StateFolder::Access::write : StateFolder::Access::read);
  if (!saves) state.expect_to_exist();
  const Options& options = state.options();
  Session session(options, state.subnet_options(), fmt::format("{} ({})", options.subject, name_of(options.costs)));
  state.load(session);
  session.begin_profile(ProfileScope::everything);
  const bool is_prompt = options.subject == "-" && !options.order && Terminal::is_present();
  ExitStatus status = kSuccess;
  if (is_prompt) {
    run_prompt(options, session, [&] { state.save(session); });
    state.save(session);
  } else {
    session.profile_until_interrupted([&] {
      status = state.will_save() ? run_and_save(state, session) : run_script(options.subject, options, session);
    });
  }
  if (status == kSuccess && !state.will_save()) warn_of_unawaited_calls(session.names);
  print_profile(options, session, is_prompt || options.json);
  session.save_profiles();
  return status;
}

}  // namespace tally::cli
