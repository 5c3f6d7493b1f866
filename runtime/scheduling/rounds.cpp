#include "runtime/scheduling/rounds.hpp"

#include <unordered_set>

#include "runtime/execution/installation.hpp"
#include "runtime/management/outcalls.hpp"
#include "runtime/state/billing.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

Message task(const Canister& canister, Entry entry) { return Message::task(canister.id, entry); }

/// Gives the turn to the first of timer, heartbeat and message that has something to run, and moves it past that one.
Turn take_turn(Canister& canister, const std::array<bool, 3>& is_waiting) {
  for (;;) {
    const Turn turn = canister.turn;
    canister.turn = static_cast<Turn>((static_cast<u8>(turn) + 1) % is_waiting.size());
    if (is_waiting[static_cast<u8>(turn)]) return turn;
  }
}

}  // namespace

void Rounds::tick() {
  ++subnet_.counters().rounds;
  time_out();
  if (driver_.options().pocket_ic_version) {
    run_as_pocket_ic();
  } else {
    queue_tasks(true);
    for (u32 hop = 0; hop < limits::kHopsPerTick; ++hop) {
      if (!scheduler_.run_wave()) break;
    }
  }
  collect_rent();
}

void Rounds::move_clock(u64 nanoseconds) {
  if (nanoseconds > ~u64{0} - subnet_.time()) throw Error("that would move the clock past the year 2554");
  subnet_.set_time(subnet_.time() + nanoseconds);
  time_out();
}

void Rounds::queue_heartbeats() {
  for (const Canister* canister : subnet_.roster().with(Need::heartbeat))
    subnet_.queue().push(task(*canister, Entry::heartbeat));
}

void Rounds::advance(u64 nanoseconds) {
  move_clock(nanoseconds);
  run_tasks();
  collect_rent();
  // A canister that ran out of cycles has rejected its calls.
  scheduler_.run_all();
}

void Rounds::run_tasks() {
  queue_tasks(true);
  scheduler_.run_all();
  for (u32 round = 1; round < limits::kTimerRoundsPerAdvance; ++round) {
    time_out();
    queue_tasks(false);
    if (subnet_.queue().empty()) break;
    scheduler_.run_all();
  }
}

void Rounds::run_due_timers() {
  queue_tasks(false);
  scheduler_.run_all();
}

std::optional<u64> Rounds::next_due_time() const {
  const Roster& roster = subnet_.roster();
  std::optional<u64> earliest = roster.earliest(Need::alarm);
  const auto note = [&](u64 time) { earliest = std::min(time, earliest.value_or(time)); };
  if (!subnet_.queue().empty()) return subnet_.time();
  if (roster.earliest(Need::heartbeat)) note(subnet_.time());
  if (!subnet_.outcalls().empty())
    note(subnet_.outcalls().begin()->second.time + limits::kOutcallSeconds * kSecond + 1);
  return earliest;
}

/// A replica first serves the management canister, and then its canisters for as long as they call only each other.
void Rounds::run_as_pocket_ic() {
  const u64 round = subnet_.counters().rounds;
  const auto has_arrived = [round](const Message& message) { return message.first_round <= round; };
  scheduler_.run_wave_of([&](const Message& message) { return has_arrived(message) && message.is_for_management(); });
  queue_tasks_in_turn();
  for (u32 hop = 0; hop < limits::kHopsPerTick; ++hop) {
    if (!scheduler_.run_wave_of(has_arrived)) break;
  }
}

std::vector<const Canister*> Rounds::with_tasks(bool with_heartbeats) const {
  std::vector<const Canister*> with_alarm = subnet_.roster().with(Need::alarm, subnet_.time());
  if (!with_heartbeats) return with_alarm;
  std::vector<const Canister*> all;
  std::ranges::set_union(with_alarm, subnet_.roster().with(Need::heartbeat), std::back_inserter(all), {}, &Canister::id,
                         &Canister::id);
  return all;
}

void Rounds::queue_tasks(bool with_heartbeats) {
  subnet_.roster().let_idle_sleep();
  std::vector<Message> tasks;
  for (const Canister* canister : with_tasks(with_heartbeats)) {
    if (with_heartbeats && canister->can_run(Entry::heartbeat)) tasks.push_back(task(*canister, Entry::heartbeat));
    if (canister->is_timer_due(subnet_.time())) tasks.push_back(task(*canister, Entry::global_timer));
  }
  subnet_.queue().push_front(tasks);
}

/// When it is the messages' turn, a canister's tasks wait for the next round. Otherwise both run, ahead of the
/// messages.
void Rounds::queue_tasks_in_turn() {
  std::unordered_set<Principal> receivers;
  for (const Message& message : subnet_.queue().messages()) {
    if (message.kind != Message::Kind::task && message.first_round <= subnet_.counters().rounds)
      receivers.insert(message.to);
  }
  std::vector<Message> tasks;
  for (const Canister* canister : with_tasks(true)) {
    const bool has_timer = canister->is_timer_due(subnet_.time());
    const bool has_heartbeat = canister->can_run(Entry::heartbeat);
    if (!has_timer && !has_heartbeat) continue;
    const Turn turn =
        take_turn(*subnet_.find(canister->id), {has_timer, has_heartbeat, receivers.contains(canister->id)});
    if (turn == Turn::message) continue;
    if (turn == Turn::heartbeat) tasks.push_back(task(*canister, Entry::heartbeat));
    if (has_timer) tasks.push_back(task(*canister, Entry::global_timer));
    if (turn == Turn::global_timer && has_heartbeat) tasks.push_back(task(*canister, Entry::heartbeat));
  }
  subnet_.queue().push_front(tasks);
}

void Rounds::time_out() {
  subnet_.roster().let_idle_sleep();
  time_out_outcalls(subnet_);
  for (const Canister* due : with_tasks(false)) {
    Canister& canister = *subnet_.find(due->id);
    time_out_calls(canister);
    time_out_stops(canister);
  }
}

void Rounds::time_out_calls(Canister& canister) {
  // A replica keeps deadlines in whole seconds, and compares them with the time in whole seconds.
  const u64 now = subnet_.time() / kSecond * kSecond;
  if (canister.earliest_deadline.value_or(now) >= now) return;
  for (const auto& [token, call] : SharedMap(canister.awaited_calls)) {
    if (call.deadline != 0 && call.deadline < now) subnet_.post(expire(canister, token));
  }
  canister.find_earliest_deadline();
}

Message Rounds::expire(Canister& canister, u64 token) {
  AwaitedCall& call = canister.awaited_calls.edit_at(token);
  assert(call.deadline != 0);
  call.deadline = 0;
  const CallContext* context = canister.call_contexts.find(call.call_context);
  return Message::response({.kind = Origin::Kind::canister, .caller = canister.id, .token = token},
                           Payload::rejected(ErrorCode::deadline_expired, "Call deadline has expired."), {},
                           context != nullptr ? context->lineage.ticket : 0);
}

/// The canister goes on stopping.
void Rounds::time_out_stops(Canister& canister) {
  std::vector<StopRequest>& requests = canister.stop_requests;
  while (!requests.empty() && subnet_.time() - requests.front().time >= limits::kStopSeconds * kSecond) {
    subnet_.post(requests.front().call.respond(
        Payload::rejected(ErrorCode::stop_canister_request_timeout, "Stop canister request timed out")));
    requests.erase(requests.begin());
  }
}

void Rounds::collect_rent() {
  subnet_.roster().collect_rent(subnet_.time(),
                                [this](Canister& bankrupt) { uninstall(subnet_, bankrupt, std::nullopt); });
}

}  // namespace tally::runtime
