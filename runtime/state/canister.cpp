#include "runtime/state/canister.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "tally/candid.hpp"

namespace tally::runtime {

Payload empty_reply() { return {candid::encode({})}; }

Reject canister_not_found(const Principal& id) {
  return {ErrorCode::canister_not_found, fmt::format("Canister {} not found", id.text())};
}

u64 digest_of(const Store& store) {
  return store.digest([](const Store::Entry& entry) {
    const auto& [key, value] = entry;
    return XXH3_64bits_withSeed(value.data(), value.size(), XXH3_64bits(key.data(), key.size()));
  });
}

void Canister::set_execution_state(std::unique_ptr<ExecutionState> state) {
  execution_state = std::move(state);
  is_built_in = false;
  store = {};
}

void Canister::find_earliest_deadline() {
  earliest_deadline.reset();
  for (const auto& [token, call] : awaited_calls) {
    if (call.deadline != 0) earliest_deadline = std::min(call.deadline, earliest_deadline.value_or(call.deadline));
  }
}

bool Canister::is_controller(const Principal& who) const { return std::ranges::count(settings.controllers, who) != 0; }

bool Canister::allows(const Visibility& visibility, const Principal& who) const {
  return visibility.is_public || is_controller(who) ||
         (visibility.viewers && std::ranges::count(*visibility.viewers, who) != 0);
}

std::optional<Reject> Canister::refusal() const {
  if (status == CanisterStatus::stopping)
    return Reject{ErrorCode::canister_stopping, fmt::format("Canister {} is stopping", id.text())};
  if (status == CanisterStatus::stopped)
    return Reject{ErrorCode::canister_stopped, fmt::format("Canister {} is stopped", id.text())};
  return std::nullopt;
}

bool Canister::is_low_on_memory(const ExecutionState& state) const {
  const u64 most = state.program->info.wasm64 ? vm::limits::kMemoryBytes64 : vm::limits::kMemoryBytes32;
  const u64 limit = std::min(memory_limit(), most);
  return limit - std::min(limit, state.heap_bytes()) < settings.wasm_memory_threshold;
}

bool Canister::can_run(Entry task) const {
  return status == CanisterStatus::running && execution_state && execution_state->program->system_entry(task);
}

Reject Canister::blame(const Reject& failure) const {
  return {failure.error, fmt::format("Error from Canister {}: {}", id.text(), failure.message)};
}

void Canister::react(std::vector<Message>& sent, u64 ticket) {
  if (settings.wasm_memory_threshold == 0 || !execution_state || !is_low_on_memory(*execution_state)) {
    low_memory_hook = LowMemoryHook::condition_not_satisfied;
  } else if (low_memory_hook == LowMemoryHook::condition_not_satisfied) {
    low_memory_hook = LowMemoryHook::ready;
  }
  if (low_memory_hook == LowMemoryHook::ready && !is_hook_queued && can_run(Entry::on_low_wasm_memory)) {
    is_hook_queued = true;
    sent.push_back(Message::task(id, Entry::on_low_wasm_memory, ticket));
  }
  if (status != CanisterStatus::stopping || !call_contexts.empty()) return;
  status = CanisterStatus::stopped;
  ++version;
  for (StopRequest& request : std::exchange(stop_requests, {})) sent.push_back(request.call.respond(empty_reply()));
}

}  // namespace tally::runtime
