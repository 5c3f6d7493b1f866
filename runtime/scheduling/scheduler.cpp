#include "runtime/scheduling/scheduler.hpp"

#include <fmt/core.h>

#include <cassert>
#include <set>

#include "runtime/management/management.hpp"

namespace tally::runtime {
namespace {

std::optional<Reject> why_undeliverable(const SubnetState& subnet, const Parcel& parcel) {
  const Message& message = *parcel.message;
  if (parcel.canister == nullptr) {
    if (message.origin.kind != Origin::Kind::canister || subnet.subnet_of(message.to) != nullptr)
      return canister_not_found(message.to);
    return Reject{ErrorCode::canister_not_found, fmt::format("No route to canister {}", message.to.text())};
  }
  if (message.payload.bytes.size() <= abi::limits::kPayloadBytes) return std::nullopt;
  const Canister* caller = subnet.peek(message.origin.caller);
  if (caller == nullptr || caller->subnet == parcel.canister->subnet) return std::nullopt;
  return Reject{ErrorCode::canister_contract_violation,
                fmt::format("A call to another subnet may have {} bytes", abi::limits::kPayloadBytes)};
}

}  // namespace

std::vector<std::size_t> Scheduler::runnable() const {
  const std::span<const Message> queue = subnet_.queue().messages();
  std::vector<std::size_t> positions;
  std::set<std::pair<Principal, Principal>> pairs;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const Message& message = queue[i];
    const bool is_ordered = message.kind == Message::Kind::request && message.origin.kind == Origin::Kind::canister;
    if (is_ordered && !pairs.emplace(message.origin.caller, message.to).second) continue;
    const Canister* receiver = subnet_.peek(message.to);
    if (receiver != nullptr && receiver->must_defer(message)) continue;
    positions.push_back(i);
  }
  return positions;
}

void Scheduler::step(std::size_t position) {
  assert(std::ranges::count(runnable(), position) == 1);
  driver_.world().throw_if_cancelled();
  subnet_.queue().take_one(position, chosen_);
  run_chosen();
}

void Scheduler::step(Message&& message) {
  assert(message.kind != Message::Kind::request);
  driver_.world().throw_if_cancelled();
  chosen_.clear();
  chosen_.push_back(std::move(message));
  run_chosen();
}

bool Scheduler::run_wave() {
  driver_.world().throw_if_cancelled();
  if (subnet_.queue().empty()) return false;
  subnet_.queue().take_all(chosen_);
  return run_chosen();
}

/// A call to the management canister may touch any canister, so it runs alone on this thread. The messages between two
/// such calls go to the workers as a batch. If anything throws, those that have not begun go back to the queue.
bool Scheduler::run_chosen() {
  // A batch's records are announced only at its end, so this bounds their memory.
  constexpr std::size_t kLargestBatch = 4096;
  std::size_t next = 0;
  try {
    while (next < chosen_.size()) {
      const std::size_t first = next;
      ++next;
      if (chosen_[first].is_for_management()) {
        // The request may be kept for later, and must not take the count with it.
        std::shared_ptr<u64> caused = std::move(chosen_[first].caused);
        const SubnetState::Cause cause(subnet_, caused);
        manage(driver_, chosen_[first]);
      } else {
        while (next < chosen_.size() && next - first < kLargestBatch && !chosen_[next].is_for_management()) ++next;
        run_batch(std::span(chosen_).subspan(first, next - first));
      }
      driver_.world().throw_if_cancelled();
    }
  } catch (...) {
    put_back(next);
    throw;
  }
  if (!deferred_.empty()) put_back(next);
  return next != 0;
}

void Scheduler::put_back(std::size_t first_unrun) {
  subnet_.queue().push_front(std::span(chosen_).subspan(first_unrun));
  subnet_.queue().push_front(deferred_);
  deferred_.clear();
}

/// Finds the parcel's canister, or leaves it without one if it cannot be delivered.
void Scheduler::address(Parcel& parcel) {
  Message& message = *parcel.message;
  parcel.canister = subnet_.find(message.to);
  if (message.kind == Message::Kind::response) {
    if (parcel.canister == nullptr) subnet_.account_of(message.to).lose(message.cycles);
  } else if (std::optional<Reject> refusal = why_undeliverable(subnet_, parcel)) {
    parcel.canister = nullptr;
    parcel.sent.push_back(message.respond({.reject = std::move(refusal)}));
  } else {
    ++subnet_.counters().call_contexts;
    parcel.call_context = subnet_.counters().call_contexts;
  }
}

void Scheduler::run_batch(std::span<Message> messages) {
  if (parcels_.size() < messages.size()) parcels_.resize(messages.size());
  const std::span<Parcel> parcels = std::span(parcels_).first(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    Parcel& parcel = parcels[i];
    parcel.message = &messages[i];
    parcel.next = 0;
    parcel.is_deferred = false;
    parcel.sent.clear();
    parcel.reports.clear();
    address(parcel);
  }
  workers_.deliver(parcels);

  // A hook that throws must lose no message, so everything is queued before any hook runs.
  u64 execution = subnet_.counters().executions;
  for (Parcel& parcel : parcels) {
    const SubnetState::Cause cause(subnet_, parcel.message->caused);
    for (Message& message : parcel.sent) {
      if (message.kind == Message::Kind::request) message.lineage.parent = execution + 1;
      subnet_.post(std::move(message));
    }
    execution += parcel.reports.size();
    if (parcel.is_deferred) deferred_.push_back(std::move(*parcel.message));
  }
  for (Parcel& parcel : parcels) {
    for (Report& report : parcel.reports) driver_.announce(report, parcel.message->lineage.ticket);
    parcel.message->payload = {};
  }
}

}  // namespace tally::runtime
