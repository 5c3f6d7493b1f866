// The statements that wait for messages, cut in two, so that `explore` can choose the messages in between.
#include "tools/cli/script/duration.hpp"
#include "tools/cli/script/runner.hpp"

namespace tally::cli {

std::uint64_t Runner::count_of(const Statement& statement) {
  std::uint64_t count = 0;
  with_place(statement, [&] { count = repeat_count(text_of(statement.words[0])); });
  return count;
}

std::uint64_t Runner::begin_advance(const Statement& statement) {
  std::uint64_t nanoseconds = 0;
  with_place(statement, [&] { nanoseconds = parse_duration(text_of(statement.words[0])); });
  remember(statement, std::nullopt);
  return nanoseconds;
}

std::optional<StartedCall> Runner::begin_call(const Statement& statement) {
  std::optional<StartedCall> started;
  with_place(statement, [&] {
    const Target callee = target(callee_word(statement));
    const Call call = call_in(statement, callee);
    const bool is_profiled = statement.verb == Verb::profile && !is_silent;
    if (is_profiled) begin_profiled_call();
    if (statement.verb == Verb::update || !is_query(session_.subnet, call)) {
      started = {session_.start(call), call.canister, call.method};
      return;
    }
    session_.end_steps();
    Outcome outcome{is_profiled ? session_.profile_call(call) : session_.call(call), callee.artifact, call.method};
    print(outcome, is_profiled ? profiled_call_json() : json::Value::object());
    remember(statement, std::move(outcome));
  });
  return started;
}

void Runner::end_call(const Statement& statement, const StartedCall& call) {
  with_place(statement, [&] {
    const std::optional<Response> response = session_.await(call.ticket);
    if (!response) fail(statement, "no message is left to run, and the call still waits");
    Outcome outcome{*response, target(callee_word(statement)).artifact, call.method};
    print(outcome, statement.verb == Verb::profile ? profiled_call_json() : json::Value::object());
    remember(statement, std::move(outcome));
  });
}

const StartedCall* Runner::awaited_by(const Statement& statement) {
  const std::map<std::string, StartedCall>& started = session_.names.started;
  const auto found = started.find(text_of(statement.words[0]));
  return found != started.end() ? &found->second : nullptr;
}

}  // namespace tally::cli
