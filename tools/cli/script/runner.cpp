#include "tools/cli/script/runner.hpp"

#include <fmt/format.h>

#include <utility>

#include "tools/cli/interrupt.hpp"
#include "tools/cli/script/path.hpp"

namespace tally::cli {

Runner::Runner(const Script& script, std::filesystem::path folder, const Options& options, Session& session,
               BenchHook on_bench)
    : script_(script),
      folder_(std::move(folder)),
      options_(options),
      session_(session),
      on_bench_(std::move(on_bench)),
      caller_(session.first_caller()),
      variables_(session.names) {
  session.subnet.hooks().on_http_request = [this](const HttpRequest& request) { return mocks_.answer(request); };
}

Runner::~Runner() { session_.subnet.hooks().on_http_request = nullptr; }

void Runner::run(const Statement& statement) {
  CtrlC::throw_if_pressed();
  if (statement.verb == Verb::repeat) return repeat(statement);
  if (statement.verb == Verb::expect_reject) unexpected_reject_.reset();
  check_last_reject();
  place_ = statement.offset;
  try {
    run_one(statement);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw Error(placed(place_, error.what()));
  }
  ++statements_run_;
}

void Runner::check_last_reject() {
  if (std::optional<Failure> failure = std::exchange(unexpected_reject_, std::nullopt)) throw std::move(*failure);
}

void Runner::repeat(const Statement& statement) {
  std::uint64_t count = 0;
  try {
    count = repeat_count(text_of(statement.words[0]));
  } catch (const Error& error) {
    throw Error(placed(place_, error.what()));
  }
  if (statement.body.empty()) return;
  std::vector<Variables::Counter>& counters = variables_.counters;
  counters.push_back({statement.words.size() > 1 ? statement.words[1].text : "i"});
  try {
    for (; counters.back().value < count; ++counters.back().value) {
      for (const Statement& inner : statement.body) run(inner);
    }
  } catch (...) {
    counters.pop_back();
    throw;
  }
  counters.pop_back();
}

void Runner::run_one(const Statement& statement) {
  if (statement.verb == Verb::expect) return expect(statement);
  if (statement.verb == Verb::expect_reject) return expect_reject(statement);
  if (statement.verb == Verb::let) return let(statement);

  const std::optional<Session::Savepoint> before = rolls_back ? std::optional(session_.savepoint()) : std::nullopt;
  std::optional<Outcome> outcome;
  try {
    outcome = act(statement);
  } catch (const Error&) {
    if (before) session_.roll_back(*before);
    throw;
  }
  follows_call_ = outcome.has_value();
  if (!outcome) return;
  if (const std::optional<Reject>& reject = outcome->response.reject)
    unexpected_reject_ = Failure{placed(statement.offset, "rejected: " + session_.reject_text(*reject))};
  last_ = std::move(outcome);
}

std::string Runner::placed(std::size_t offset, std::string_view cause) const {
  std::vector<std::string> rounds;
  rounds.reserve(variables_.counters.size());
  for (const Variables::Counter& counter : variables_.counters)
    rounds.push_back(fmt::format("${} = {}", counter.name, counter.value));
  if (rounds.empty()) return script_.at(offset, cause);
  return script_.at(offset, fmt::format("with {}: {}", fmt::join(rounds, ", "), cause));
}

void Runner::fail(const Statement& statement, std::string_view cause) const {
  throw Failure{placed(statement.offset, cause)};
}

candid::Values Runner::last_reply(const Statement& statement) const {
  if (!last_) throw Error("there is no reply yet");
  const Response& response = last_->response;
  if (response.reject) fail(statement, "there is no reply, but a reject: " + session_.reject_text(*response.reject));
  try {
    return last_->artifact ? last_->artifact->decode_reply(last_->method, response.reply)
                           : candid::decode(response.reply);
  } catch (const Error& error) {
    fail(statement, fmt::format("the reply is not Candid: {}", error.what()));
  }
}

void Runner::expect(const Statement& statement) {
  if (!follows_call_) throw Error("an expect must follow a call");
  const candid::Values reply = last_reply(statement);
  with_value(statement.value, [&](const Expansion& expansion) {
    if (candid::matches(expansion.text, reply)) return;
    const std::string& expected = expansion.has_values ? expansion.text : statement.value.text;
    fail(statement, fmt::format("expected {}, and got {}", expected.substr(0, expected.find_last_not_of(" \t") + 1),
                                candid::to_text(reply)));
  });
}

void Runner::expect_reject(const Statement& statement) {
  if (!follows_call_ || !last_) throw Error("an expect must follow a call");
  const std::optional<Reject>& reject = last_->response.reject;
  if (!reject) fail(statement, "expected a reject, and it succeeded");
  const std::string part = statement.words.empty() ? "" : text_of(statement.words[0]);
  if (reject->message.find(part) == std::string::npos)
    fail(statement, fmt::format("expected a reject that says '{}', and got: {}", part, session_.reject_text(*reject)));
}

void Runner::let(const Statement& statement) {
  const candid::Values reply = last_reply(statement);
  if (reply.empty()) fail(statement, "the reply has no value");
  const Path path(statement.words.size() > 1 ? text_of(statement.words[1]) : "");
  const candid::Value* part = nullptr;
  try {
    part = &path.follow(reply[0]);
  } catch (const Error& error) {
    fail(statement, error.what());
  }
  place_ = statement.words[0].offset;
  variables_.keep(statement.words[0].text, *part);
}

}  // namespace tally::cli
