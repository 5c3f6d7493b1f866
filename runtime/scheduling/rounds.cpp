#include "runtime/scheduling/rounds.hpp"

#include "runtime/limits.hpp"

namespace tally::runtime {

void Rounds::tick() {
  start_round(true);
  for (u32 hops = 0; hops < limits::kHopsPerTick && scheduler_.run_wave();) ++hops;
}

void Rounds::advance(u64 nanoseconds) {
  if (nanoseconds > ~u64{0} - subnet_.time()) throw Error("that would move the clock past the year 2554");
  subnet_.set_time(subnet_.time() + nanoseconds);
  start_round(true);
  for (u32 round = 1;; ++round) {
    while (scheduler_.run_wave()) continue;
    if (round == limits::kTimerRoundsPerAdvance || !start_round(false)) return;
  }
}

bool Rounds::start_round(bool with_heartbeats) {
  const std::size_t before = subnet_.queue().messages().size();
  for (const auto& [id, canister] : subnet_.canisters()) {
    for (auto& [token, call] : canister->awaited_calls) {
      if (call.deadline == 0 || call.deadline >= subnet_.time()) continue;
      call.deadline = 0;
      const auto context = canister->call_contexts.find(call.call_context);
      subnet_.post(Message::response(
          {Origin::Kind::canister, id, token},
          Payload::rejected(ErrorCode::deadline_expired, "Call deadline has expired."), {},
          context != canister->call_contexts.end() ? context->second.lineage.root : std::make_shared<RootTotals>()));
    }
    if (!canister->execution_state || canister->status != CanisterStatus::running) continue;
    if (with_heartbeats && canister->execution_state->program->system_entry(Entry::heartbeat)) {
      subnet_.post(Message::task(id, Entry::heartbeat, std::make_shared<RootTotals>()));
    }
    if (canister->timer != 0 && canister->timer <= subnet_.time()) {
      canister->timer = 0;
      subnet_.post(Message::task(id, Entry::global_timer, std::make_shared<RootTotals>()));
    }
  }
  return subnet_.queue().messages().size() != before;
}

}  // namespace tally::runtime
