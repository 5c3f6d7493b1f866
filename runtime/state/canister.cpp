#include "runtime/state/canister.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "abi/limits.hpp"
#include "tally/candid.hpp"

namespace tally::runtime {

Payload empty_reply() { return {candid::encode({})}; }

Reject canister_not_found(const Principal& id) {
  return {ErrorCode::canister_not_found, fmt::format("Canister {} not found", id.text())};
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
  if (execution_state) return std::nullopt;
  return blame({ErrorCode::canister_wasm_module_not_found,
                "Attempted to execute a message, but the canister contains no Wasm module."});
}

Reject Canister::blame(const Reject& failure) const {
  return {failure.error, fmt::format("Error from Canister {}: {}", id.text(), failure.message)};
}

void Canister::log(std::string_view text, u64 time) {
  constexpr u64 kOverhead = abi::LogAccount::kRecordOverhead;
  logs.push_back({logs_written++, time, std::string(text.substr(0, abi::limits::kLogBytes - kOverhead))});
  for (log_bytes += logs.back().content.size() + kOverhead; log_bytes > abi::limits::kLogBytes; logs.pop_front()) {
    log_bytes -= logs.front().content.size() + kOverhead;
  }
}

void Canister::clear_logs() {
  logs.clear();
  log_bytes = 0;
}

void Canister::react(std::vector<Message>& sent, const std::shared_ptr<RootTotals>& root) {
  if (execution_state && (settings.wasm_memory_threshold != 0 || is_low_on_memory)) {
    const u64 limit = std::min(memory_limit(), execution_state->program->info.wasm64 ? vm::limits::kMemoryBytes64
                                                                                     : vm::limits::kMemoryBytes32);
    const bool is_low = limit - std::min(limit, execution_state->heap_bytes()) < settings.wasm_memory_threshold;
    if (!std::exchange(is_low_on_memory, is_low) && is_low)
      sent.insert(sent.begin(), Message::task(id, Entry::on_low_wasm_memory, root));
  }
  if (status != CanisterStatus::stopping || !call_contexts.empty()) return;
  status = CanisterStatus::stopped;
  ++version;
  for (Message& request : std::exchange(stop_requests, {})) sent.push_back(request.respond(empty_reply()));
}

}  // namespace tally::runtime
