#include "tools/cli/explore/interleaving.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "tools/cli/console/interrupt.hpp"

namespace tally::cli {
namespace {

using runtime::Step;

bool is_call(Verb verb) {
  return verb == Verb::call || verb == Verb::update || verb == Verb::bench || verb == Verb::profile;
}

std::optional<Principal> first_receiver(std::span<const Step> steps) {
  if (steps.empty() || steps[0].kind != Step::Kind::deliver) return std::nullopt;
  return steps[0].canister;
}

}  // namespace

Interleaving::Interleaving(std::span<const Statement> statements, Runner& runner, Session& session)
    : runner_(runner), session_(session), stepper_(session.subnet), place_{.blocks = {{statements}}} {}

void Interleaving::begin() { run_to_choice(); }

void Interleaving::take(std::size_t choice) {
  const Choice step = place_.choices.at(choice);
  const Statement* next = current();
  assert(next != nullptr && "a script that has ended has no choices");
  const Statement& statement = *next;
  ++place_.position;
  if (step) {
    if (step->kind == Step::Kind::timer) {
      std::uint32_t& runs = place_.timer_runs[step->canister];
      runs = std::min(runs + 1, runtime::Stepper::timer_rounds_per_advance());
    }
    const bool is_profiled_call = statement.verb == Verb::profile && place_.phase == Phase::calling;
    session_.step([&] { stepper_.take(*step); }, is_profiled_call);
  } else {
    move_script(statement);
  }
  run_to_choice();
}

/// Moves the script on for as long as no message could change what it sees. It stops, with the choices listed, where
/// the script must wait for a message or may race with one.
void Interleaving::run_to_choice() {
  place_.choices.clear();
  while (const Statement* statement = current()) {
    throw_if_stopped();
    if (!forgives_reject(statement->verb)) runner_.check_last_reject();
    const bool races = races_with_messages(*statement);
    const bool may_wait = place_.phase != Phase::ready || statement->verb == Verb::await;
    const std::vector<Step> steps = races || may_wait ? stepper_.steps() : std::vector<Step>();
    // With nothing left to run, a statement that waits goes on, and reports that it is stuck.
    const bool has_message = !steps.empty() && !steps[0].is_fault();
    place_.awaited = has_message ? awaited_by(*statement, steps) : std::nullopt;
    if (place_.awaited || (races && !steps.empty())) {
      if (!place_.awaited) place_.choices.emplace_back();
      place_.choices.insert(place_.choices.end(), steps.begin(), steps.end());
      return;
    }
    move_script(*statement);
  }
  session_.end_steps();
  runner_.check_last_reject();
}

void Interleaving::throw_if_stopped() const {
  CtrlC::throw_if_pressed();
  if (deadline.has_passed()) throw Cancelled();
}

/// Enters and leaves repeats until it is at another statement. It gives null at the end.
const Statement* Interleaving::current() {
  std::vector<Variables::Counter>& counters = runner_.memory.variables.counters;
  for (;;) {
    Block& block = place_.blocks.back();
    if (block.next < block.statements.size()) {
      const Statement& statement = block.statements[block.next];
      if (statement.verb != Verb::repeat) return &statement;
      ++block.next;
      const std::uint64_t count = runner_.count_of(statement);
      if (count == 0 || statement.body.empty()) continue;
      counters.push_back({counter_name(statement)});
      place_.blocks.push_back({statement.body, 0, count - 1});
    } else if (place_.blocks.size() == 1) {
      return nullptr;
    } else if (block.rounds_left == 0) {
      counters.pop_back();
      place_.blocks.pop_back();
    } else {
      throw_if_stopped();
      ++counters.back().value;
      block = {block.statements, 0, block.rounds_left - 1};
    }
  }
}

/// A canister that must take a step before the statement can go on, or nothing if it can go on now.
std::optional<Principal> Interleaving::awaited_by(const Statement& statement, std::span<const Step> steps) {
  const std::optional<Principal> receiver = first_receiver(steps);
  switch (place_.phase) {
    case Phase::calling: return stepper_.is_answered(place_.call.ticket) ? receiver : place_.call.canister;
    case Phase::advancing: return receiver ? receiver : owed_timer(steps, runtime::Stepper::timer_rounds_per_advance());
    case Phase::paying: return receiver;
    case Phase::ready: break;
  }
  if (statement.verb == Verb::await) {
    const StartedCall* call = runner_.awaited_by(statement);
    return call != nullptr && !stepper_.is_answered(call->ticket) ? std::optional(call->canister) : std::nullopt;
  }
  if (!is_call(statement.verb) || !session_.names.started.empty()) return std::nullopt;
  const std::optional<Principal> timer = owed_timer(steps, 1);
  return timer ? timer : stepper_.receiver_of_system_work();
}

/// A canister whose timer is due, and has run less often than this.
std::optional<Principal> Interleaving::owed_timer(std::span<const Step> steps, std::uint32_t runs) const {
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::timer) continue;
    const auto counted = place_.timer_runs.find(step.canister);
    if (counted == place_.timer_runs.end() || counted->second < runs) return step.canister;
  }
  return std::nullopt;
}

/// Whether the outcome may depend on which of the messages in flight have run before the statement.
bool Interleaving::races_with_messages(const Statement& statement) const {
  if (place_.phase != Phase::ready) return false;
  switch (statement.verb) {
    case Verb::await:
    case Verb::expect:
    case Verb::expect_reject:
    case Verb::expect_anything:
    case Verb::let:
    case Verb::caller:
    case Verb::folder: return false;
    // To submit a call later is the same as to deliver it later, as long as it is admitted either way.
    case Verb::start: return stepper_.may_admission_change();
    default: return true;
  }
}

/// Takes the statement in hand to its next phase, or to its end.
void Interleaving::move_script(const Statement& statement) {
  place_.timer_runs.clear();
  switch (place_.phase) {
    case Phase::ready: return begin_statement(statement);
    case Phase::calling: runner_.end_call(statement, place_.call); break;
    case Phase::advancing:
      session_.step([&] { stepper_.collect_rent(); });
      place_.phase = Phase::paying;
      return;
    case Phase::paying: session_.end_steps(); break;
  }
  end_statement(statement);
}

void Interleaving::begin_statement(const Statement& statement) {
  if (listener.on_statement) listener.on_statement(statement);
  if (statement.verb == Verb::advance) {
    const std::uint64_t nanoseconds = runner_.begin_advance(statement);
    runner_.with_place(statement, [&] { session_.step([&] { stepper_.begin_advance(nanoseconds); }); });
    place_.phase = Phase::advancing;
    return;
  }
  if (!is_call(statement.verb)) {
    runner_.run(statement);
  } else if (std::optional<StartedCall> call = runner_.begin_call(statement)) {
    place_.call = std::move(*call);
    place_.phase = Phase::calling;
    return;
  }
  end_statement(statement);
}

void Interleaving::end_statement(const Statement& statement) {
  if (statement.verb == Verb::let)
    place_.kept = runtime::fingerprint_of(fmt::format("{} {}", fmt::join(place_.kept, " "), last_answer()));
  const bool has_reply = is_call(statement.verb) || statement.verb == Verb::await;
  if (has_reply && listener.on_reply) listener.on_reply(runner_.memory.last.value());
  place_.phase = Phase::ready;
  ++place_.blocks.back().next;
}

std::string Interleaving::last_answer() const {
  if (!runner_.memory.last) return "";
  const Response& response = runner_.memory.last->response;
  return response.reject ? "rejected " + response.reject->message : "replied " + std::string(text_of(response.reply));
}

/// The rest of what a script remembers follows from its place and its variables.
runtime::Fingerprint Interleaving::fingerprint() const {
  std::string script = fmt::format("{} {} {};", static_cast<int>(place_.phase), fmt::join(place_.kept, " "),
                                   fmt::join(session_.traps, "\n"));
  for (const Block& block : place_.blocks) script += fmt::format("{} {};", block.next, block.rounds_left);
  for (const auto& [canister, runs] : place_.timer_runs) script += fmt::format("{} {};", canister.text(), runs);
  return stepper_.fingerprint(script + last_answer());
}

Interleaving::Saved Interleaving::save() const {
  return {session_.savepoint(), session_.names, runner_.memory, place_};
}

void Interleaving::restore(const Saved& saved) {
  session_.roll_back(saved.session);
  session_.names = saved.names;
  runner_.memory = saved.memory;
  place_ = saved.place;
}

}  // namespace tally::cli
