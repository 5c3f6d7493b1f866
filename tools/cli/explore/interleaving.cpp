#include "tools/cli/explore/interleaving.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

namespace tally::cli {
namespace {

using runtime::Step;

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
  ++place_.position;
  if (step) {
    if (step->kind == Step::Kind::timer) {
      std::uint32_t& runs = place_.timer_runs[step->canister];
      runs = std::min(runs + 1, runtime::Stepper::timer_rounds_per_advance());
    }
    const bool is_profiled_call =
        place_.pending && place_.pending->is_profiled && place_.pending->operation.has_begun();
    session_.step([&] { stepper_.take(*step); }, is_profiled_call);
  } else {
    move_script(*runner_.current(place_.blocks));
  }
  run_to_choice();
}

/// Moves the script on for as long as no message could change what it sees. It stops, with the choices listed, where
/// the script must wait for a message or may race with one.
void Interleaving::run_to_choice() {
  place_.choices.clear();
  while (const Statement* statement = runner_.current(place_.blocks)) {
    if (!forgives_reject(statement->verb)) runner_.check_last_reject();
    if (!place_.pending) place_.pending = runner_.prepare(*statement);
    const bool races = races_with_messages(*statement);
    const bool may_wait = place_.pending && place_.pending->operation.wait() != Operation::Wait::nothing;
    const std::vector<Step> steps = races || may_wait ? stepper_.steps() : std::vector<Step>();
    // With nothing left to run, a statement that waits goes on, and reports that it is stuck.
    const bool has_message = !steps.empty() && !steps[0].is_fault();
    place_.awaited = has_message && may_wait ? awaited_by(place_.pending->operation, steps) : std::nullopt;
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

/// A canister that must take a step before the statement can go on, or nothing if it can go on now.
std::optional<Principal> Interleaving::awaited_by(const Operation& operation, std::span<const Step> steps) {
  const std::optional<Principal> receiver = first_receiver(steps);
  const bool is_unanswered = operation.ticket() && !stepper_.is_answered(*operation.ticket());
  switch (operation.wait()) {
    case Operation::Wait::nothing: return std::nullopt;
    case Operation::Wait::answer: return is_unanswered ? std::optional(operation.callee()) : std::nullopt;
    case Operation::Wait::all_messages: return is_unanswered ? operation.callee() : receiver;
    case Operation::Wait::tasks:
      return receiver ? receiver : owed_timer(steps, runtime::Stepper::timer_rounds_per_advance());
    case Operation::Wait::earlier_work: break;
  }
  // A call overlaps those that have been started.
  if (!session_.names.started.empty()) return std::nullopt;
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
  if (place_.pending && place_.pending->operation.has_begun()) return false;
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

/// Carries out the statement in hand, or the next part of its operation.
void Interleaving::move_script(const Statement& statement) {
  place_.timer_runs.clear();
  if (!place_.pending || !place_.pending->operation.has_begun()) {
    if (listener.on_statement) listener.on_statement(statement);
    // The messages that an `await` has waited for are reported as its own.
    if (statement.verb != Verb::await) session_.end_steps();
  }
  if (!place_.pending) {
    runner_.run(statement);
    return end_statement(statement);
  }

  Operation& operation = place_.pending->operation;
  const auto proceed = [&] { operation.proceed(session_.subnet); };
  runner_.with_place(statement, [&] { session_.step(proceed, place_.pending->is_profiled); });
  if (operation.wait() == Operation::Wait::tasks) stepper_.queue_heartbeats();
  if (!operation.is_done()) return;
  session_.end_steps();
  const bool has_reply = operation.response.has_value();
  runner_.conclude(statement, *place_.pending);
  if (has_reply && listener.on_reply) listener.on_reply(runner_.memory.last.value());
  end_statement(statement);
}

void Interleaving::end_statement(const Statement& statement) {
  if (statement.verb == Verb::let)
    place_.kept = runtime::fingerprint_of(fmt::format("{} {}", fmt::join(place_.kept, " "), last_answer()));
  place_.pending.reset();
  ++place_.blocks.back().next;
}

std::string Interleaving::last_answer() const {
  if (!runner_.memory.last) return "";
  const Response& response = runner_.memory.last->response;
  return response.reject ? "rejected " + response.reject->message : "replied " + std::string(text_of(response.reply));
}

/// The rest of what a script remembers follows from its place and its variables.
runtime::Fingerprint Interleaving::fingerprint() const {
  const Operation::Wait wait = place_.pending ? place_.pending->operation.wait() : Operation::Wait::nothing;
  std::string script =
      fmt::format("{} {} {};", static_cast<int>(wait), fmt::join(place_.kept, " "), fmt::join(session_.traps, "\n"));
  for (const Block& block : place_.blocks) script += fmt::format("{} {};", block.next, block.rounds_left);
  for (const auto& [canister, runs] : place_.timer_runs) script += fmt::format("{} {};", canister.text(), runs);
  return stepper_.fingerprint(script + last_answer());
}

Interleaving::Saved Interleaving::save() const { return {session_.savepoint(), runner_.memory, place_}; }

void Interleaving::restore(const Saved& saved) {
  session_.roll_back(saved.session);
  runner_.memory = saved.memory;
  place_ = saved.place;
}

}  // namespace tally::cli
