#include "tools/cli/script/runner.hpp"

#include <fmt/format.h>

#include <utility>

#include "tools/cli/console/interrupt.hpp"
#include "tools/cli/console/report.hpp"
#include "tools/cli/script/path.hpp"

namespace tally::cli {

Runner::Runner(const Script& script, std::filesystem::path folder, const Options& options, Session& session,
               BenchHook on_bench)
    : memory{std::move(folder), session.first_caller(), Variables(session.names)},
      script_(script),
      options_(options),
      session_(session),
      on_bench_(std::move(on_bench)) {
  session.subnet.hooks().on_http_request = [this](const HttpRequest& request) { return memory.mocks.answer(request); };
}

Runner::~Runner() { session_.subnet.hooks().on_http_request = nullptr; }

void Runner::run(const Statement& statement) {
  std::vector<Variables::Counter>& counters = memory.variables.counters;
  const std::size_t outer_counters = counters.size();
  std::vector<Block> blocks{{{&statement, 1}}};
  try {
    for (; const Statement* next = current(blocks); ++blocks.back().next) {
      if (forgives_reject(next->verb)) memory.unexpected_reject.reset();
      check_last_reject();
      with_place(*next, [&] { run_one(*next); });
      ++statements_run_;
    }
  } catch (...) {
    counters.resize(outer_counters);
    throw;
  }
}

void Runner::throw_if_stopped() const {
  CtrlC::throw_if_pressed();
  if (deadline.has_passed()) throw Cancelled();
}

const Statement* Runner::current(std::vector<Block>& blocks) {
  std::vector<Variables::Counter>& counters = memory.variables.counters;
  for (;;) {
    Block& block = blocks.back();
    if (block.next == block.statements.size() && blocks.size() == 1) return nullptr;
    throw_if_stopped();
    if (block.next < block.statements.size()) {
      const Statement& statement = block.statements[block.next];
      if (statement.verb != Verb::repeat) return &statement;
      ++block.next;
      std::uint64_t count = 0;
      with_place(statement, [&] { count = repeat_count(text_of(statement.words[0])); });
      if (count == 0 || statement.body.empty()) continue;
      counters.push_back({counter_name(statement)});
      blocks.push_back({statement.body, 0, count - 1});
    } else if (block.rounds_left == 0) {
      counters.pop_back();
      blocks.pop_back();
    } else {
      ++counters.back().value;
      block = {block.statements, 0, block.rounds_left - 1};
    }
  }
}

std::optional<PendingStatement> Runner::prepare(const Statement& statement) {
  std::optional<PendingStatement> pending;
  with_place(statement, [&] { pending = operation_of(statement); });
  return pending;
}

void Runner::conclude(const Statement& statement, PendingStatement& pending) {
  with_place(statement, [&] { remember(statement, outcome_of(statement, pending)); });
}

void Runner::with_place(const Statement& statement, const std::function<void()>& action) {
  error_offset_ = statement.offset;
  try {
    action();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw Error(placed(error_offset_, error.what()));
  }
}

void Runner::check_last_reject() {
  std::optional<Failure> failure = std::exchange(memory.unexpected_reject, std::nullopt);
  if (failure) throw std::move(*failure);
}

void Runner::run_one(const Statement& statement) {
  if (statement.verb == Verb::expect) return expect(statement);
  if (statement.verb == Verb::expect_reject) return expect_reject(statement);
  if (statement.verb == Verb::expect_anything) return expect_anything();
  if (statement.verb == Verb::expect_no_trap) return expect_no_trap(statement);
  if (statement.verb == Verb::let) return let(statement);

  const std::optional<Session::Savepoint> before = rolls_back ? std::optional(session_.savepoint()) : std::nullopt;
  std::optional<Outcome> outcome;
  try {
    std::optional<PendingStatement> pending = operation_of(statement);
    if (pending) finish(statement, *pending);
    outcome = pending ? outcome_of(statement, *pending) : act(statement);
  } catch (const Error&) {
    if (before) session_.roll_back(*before);
    throw;
  }
  remember(statement, std::move(outcome));
}

void Runner::remember(const Statement& statement, std::optional<Outcome> outcome) {
  memory.follows_call = outcome.has_value();
  if (!outcome) return;
  if (const std::optional<Reject>& reject = outcome->response.reject)
    memory.unexpected_reject = Failure{placed(statement.offset, "rejected: " + session_.reject_text(*reject))};
  memory.last = std::move(outcome);
}

std::string Runner::placed(std::size_t offset, std::string_view cause) const {
  std::vector<std::string> rounds;
  rounds.reserve(memory.variables.counters.size());
  for (const Variables::Counter& counter : memory.variables.counters)
    rounds.push_back(fmt::format("${} = {}", counter.name, counter.value));
  if (rounds.empty()) return script_.at(offset, cause);
  return script_.at(offset, fmt::format("with {}: {}", fmt::join(rounds, ", "), cause));
}

void Runner::fail(const Statement& statement, std::string_view cause) const {
  throw Failure{placed(statement.offset, cause)};
}

candid::Values Runner::last_reply(const Statement& statement) const {
  if (!memory.last) throw Error("there is no reply yet");
  const Response& response = memory.last->response;
  if (response.reject) fail(statement, "there is no reply, but a reject: " + session_.reject_text(*response.reject));
  const std::string_view bytes = tally::text_of(response.reply);
  if (bytes.empty() || reply_as_text(response.reply)) return {candid::Value::text(bytes)};
  if (!bytes.starts_with("DIDL")) return {candid::Value::blob(response.reply)};
  try {
    return memory.last->artifact ? memory.last->artifact->decode_reply(memory.last->method, response.reply)
                                 : candid::decode(response.reply);
  } catch (const Error& error) {
    fail(statement, fmt::format("the reply is not Candid: {}", error.what()));
  }
}

const candid::Value& Runner::part_of_reply(const Statement& statement, const candid::Values& reply, const Word& path) {
  if (reply.empty()) fail(statement, "the reply has no value");
  const Path steps(text_of(path));
  try {
    return steps.follow(reply[0]);
  } catch (const Error& error) {
    fail(statement, error.what());
  }
}

void Runner::expect(const Statement& statement) {
  if (!memory.follows_call) throw Error("an expect must follow a call");
  candid::Values reply = last_reply(statement);
  if (!statement.words.empty()) reply = {part_of_reply(statement, reply, statement.words[0])};
  with_value(statement.value, [&](const Expansion& expansion) {
    if (candid::matches(expansion.text, reply)) return;
    const std::string& expected = expansion.has_values ? expansion.text : statement.value.text;
    fail(statement, fmt::format("expected {}, and got {}", expected.substr(0, expected.find_last_not_of(" \t") + 1),
                                candid::to_text(reply)));
  });
}

void Runner::expect_reject(const Statement& statement) {
  if (!memory.follows_call || !memory.last) throw Error("an expect must follow a call");
  const std::optional<Reject>& reject = memory.last->response.reject;
  if (!reject) fail(statement, "expected a reject, and it succeeded");
  const std::string part = statement.words.empty() ? "" : text_of(statement.words[0]);
  if (reject->message.find(part) == std::string::npos)
    fail(statement, fmt::format("expected a reject that says '{}', and got: {}", part, session_.reject_text(*reject)));
  session_.traps.clear();
}

void Runner::expect_anything() const {
  if (!memory.follows_call || !memory.last) throw Error("an expect must follow a call");
}

void Runner::expect_no_trap(const Statement& statement) {
  const std::string part = statement.words.empty() ? "" : text_of(statement.words[0]);
  for (const std::string& trap : session_.traps) {
    if (trap.find(part) != std::string::npos) fail(statement, "expected no trap, and there was one in " + trap);
  }
  if (session_.traps.size() > kTrapsKnown)
    throw Error(fmt::format("there have been more than {} different traps, so this cannot be checked", kTrapsKnown));
}

void Runner::let(const Statement& statement) {
  const candid::Values reply = last_reply(statement);
  const candid::Value& part = part_of_reply(statement, reply, statement.words.size() > 1 ? statement.words[1] : Word());
  error_offset_ = statement.words[0].offset;
  memory.variables.keep(statement.words[0].text, part);
}

}  // namespace tally::cli
