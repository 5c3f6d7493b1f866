// The queue: what goes into it, and its waves.
#include <fmt/core.h>

#include "abi/limits.hpp"
#include "runtime/replica.hpp"
#include "vm/exec/thread.hpp"

namespace tally::runtime {
namespace {

SubnetOptions checked(SubnetOptions options) {
  if (options.workers == 0 || options.slice_instructions == 0 || options.ingress_capacity == 0 ||
      options.ranges.empty()) {
    throw Error(
        "a subnet needs at least one worker, instruction in a slice, place in the ingress queue and range of ids");
  }
  for (IdRange& range : options.ranges) {
    if (!range.subnet.bytes().empty()) continue;
    // The form of a self-authenticating id.
    Hash hash = sha256(bytes_of(fmt::format("subnet {}", range.first)));
    hash[Principal::kMaxBytes - 1] = 2;
    range.subnet = Principal::from_bytes(ByteView(hash).first(Principal::kMaxBytes));
  }
  return options;
}

bool is_for_management(const Message& message) {
  return message.kind == Message::Kind::request && message.to.bytes().empty();
}

std::optional<Reject> refuse_route(const Replica& replica, const Parcel& parcel) {
  const Message& message = parcel.message;
  if (parcel.canister == nullptr) return canister_not_found(message.to);
  if (message.payload.reply.size() <= abi::limits::kPayloadBytes) return std::nullopt;
  const Canister* caller = replica.find(message.origin.caller);
  if (caller == nullptr || caller->subnet == parcel.canister->subnet) return std::nullopt;
  return Reject{ErrorCode::canister_contract_violation,
                fmt::format("A call to another subnet may have {} bytes", abi::limits::kPayloadBytes)};
}

}  // namespace

Replica::Driving::Driving(Replica& replica, bool runs_messages) : replica_(replica) {
  if (runs_messages) vm::Thread::current();
  if (replica.is_driven_) throw Error("a hook or a host may not run messages on its own subnet, or change it");
  replica.is_driven_ = true;
}

Replica::Replica(SubnetOptions options) : world{checked(std::move(options))} {
  world.time = world.options.time;
  for (const IdRange& range : world.options.ranges) state.next_ids.push_back(range.first);
}

void Replica::throw_if_cancelled() {
  if (world.cancelled.load(std::memory_order_relaxed) && world.cancelled.exchange(false)) throw Cancelled();
}

std::optional<Reject> Replica::inspect(const Message& request) {
  if (is_for_management(request)) return std::nullopt;
  if (request.payload.reply.size() > abi::limits::kPayloadBytes) {
    return Reject{ErrorCode::canister_contract_violation,
                  fmt::format("The argument has {} bytes, and a call from a user may have {}",
                              request.payload.reply.size(), abi::limits::kPayloadBytes)};
  }
  Canister* canister = find(request.to);
  if (canister == nullptr) return canister_not_found(request.to);
  if (std::optional<Reject> refusal = canister->refusal()) return refusal;
  const std::optional<u32> function = canister->machine->program->system_entry(Entry::inspect_message);
  if (!function) return std::nullopt;
  CallContext call{.origin = request.origin, .method = request.method};
  run_apart(*canister, call, request.payload,
            {.entry = Entry::inspect_message,
             .replicated = false,
             .function = *function,
             .limit = world.options.limits.inspect_message},
            *request.lineage.root);
  if (executor.run.failure()) return canister->blame(*executor.run.failure());
  if (executor.host.accepted) return std::nullopt;
  return canister->blame({ErrorCode::canister_rejected_message, "Canister rejected the message"});
}

Ingress& Replica::add_ingress(u64 ticket) {
  if (spare_ingress.empty()) return state.ingress[ticket];
  spare_ingress.key() = ticket;
  spare_ingress.mapped().answer.reset();
  return state.ingress.insert(state.ingress.end(), std::move(spare_ingress))->second;
}

Ticket Replica::submit(Call&& call) {
  Message request{.to = call.canister,
                  .origin = Origin{.kind = Origin::Kind::user, .caller = call.sender, .token = ++tickets_},
                  .method = std::move(call.method),
                  .payload = {std::move(call.arg)},
                  .lineage = {std::make_shared<RootTotals>()}};
  if (call.effective_id || !call.sender_info.empty() || !call.sender_info_signer.empty()) {
    request.origin.details = std::make_shared<UserDetails>(
        UserDetails{call.effective_id, std::move(call.sender_info), std::move(call.sender_info_signer)});
  }
  std::optional<Reject> refusal = inspect(request);
  Ingress& ingress = add_ingress(tickets_);
  ingress.root = request.lineage.root;
  if (refusal) {
    ingress.answer = Answer{.reject = std::move(refusal)};
  } else {
    ++state.queued_ingress;
    enqueue(std::move(request));
  }
  return Ticket{tickets_};
}

void Replica::enqueue(Message&& message) {
  if (message.kind == Message::Kind::response && message.origin.kind != Origin::Kind::canister) {
    const auto waiting = state.ingress.find(message.origin.token);
    if (waiting != state.ingress.end()) waiting->second.answer = std::move(message.payload);
    return;
  }
  message.is_runaway = ++message.lineage.root->messages > world.options.messages_per_call;
  state.queue.push_back(std::move(message));
}

void Replica::announce(Report& report, RootTotals& root) {
  ++state.executions;
  root.instructions += report.instructions;
  // Only this thread writes them, so they need no locked instruction.
  total_messages.store(total_messages.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  total_instructions.store(total_instructions.load(std::memory_order_relaxed) + report.instructions,
                           std::memory_order_relaxed);
  if (!report.record) return;
  MessageRecord& record = *report.record;
  record.id = state.executions;
  const Hooks& hooks = world.hooks;
  for (std::size_t i = 0; hooks.on_print && i < record.prints.size(); ++i)
    hooks.on_print(record.canister, record.prints[i]);
  if (hooks.on_message) hooks.on_message(record);
  if (hooks.on_trap && record.trap) hooks.on_trap(record);
}

void Replica::run_batch(std::span<Message> messages) {
  if (parcels_.size() < messages.size()) parcels_.resize(messages.size());
  const std::span<Parcel> parcels = std::span(parcels_).first(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    Parcel& parcel = parcels[i];
    parcel.message = std::move(messages[i]);
    parcel.canister = find(parcel.message.to);
    parcel.next = 0;
    parcel.sent.clear();
    parcel.reports.clear();
    if (parcel.message.kind == Message::Kind::response) continue;
    if (std::optional<Reject> refusal = refuse_route(*this, parcel)) {
      parcel.canister = nullptr;
      parcel.sent.push_back(
          Message::response(parcel.message.origin, {.reject = std::move(refusal)}, parcel.message.lineage.root));
    } else {
      parcel.call_context = ++state.call_contexts;
    }
  }
  workers_.deliver(parcels);

  // A hook that throws must lose no message, so everything is queued before any hook runs.
  u64 execution = state.executions;
  for (Parcel& parcel : parcels) {
    for (Message& message : parcel.sent) {
      if (message.kind == Message::Kind::request) message.lineage.parent = execution + 1;
      enqueue(std::move(message));
    }
    execution += parcel.reports.size();
  }
  for (Parcel& parcel : parcels) {
    for (Report& report : parcel.reports) announce(report, *parcel.message.lineage.root);
    parcel.message.payload = {};
  }
}

bool Replica::run_wave() {
  // It bounds the records that wait to be announced.
  constexpr std::size_t kLargestBatch = 4096;
  throw_if_cancelled();
  if (state.queue.empty()) return false;
  wave_.clear();
  std::swap(wave_, state.queue);
  state.queued_ingress = 0;
  std::size_t next = 0;
  try {
    while (next < wave_.size()) {
      const std::size_t first = next++;
      if (Message& request = wave_[first]; is_for_management(request)) {
        std::optional<Answer> answer = manage(request, true);
        if (answer) enqueue(Message::response(request.origin, std::move(*answer), request.lineage.root));
      } else {
        while (next < wave_.size() && next - first < kLargestBatch && !is_for_management(wave_[next])) ++next;
        run_batch(std::span(wave_).subspan(first, next - first));
      }
      throw_if_cancelled();
    }
  } catch (...) {
    state.queue.insert(state.queue.begin(), std::move_iterator(wave_.begin() + next), std::move_iterator(wave_.end()));
    throw;
  }
  return true;
}

bool Replica::start_round(bool with_heartbeats) {
  const std::size_t before = state.queue.size();
  for (const auto& [id, canister] : canisters) {
    for (auto& [token, call] : canister->awaited_calls) {
      if (call.deadline == 0 || call.deadline >= world.time) continue;
      call.deadline = 0;
      const auto context = canister->open_calls.find(call.call_context);
      enqueue(Message::response(
          {Origin::Kind::canister, id, token},
          Answer::rejected(ErrorCode::deadline_expired, "Call deadline has expired."),
          context != canister->open_calls.end() ? context->second.lineage.root : std::make_shared<RootTotals>()));
    }
    if (!canister->machine || canister->status != CanisterStatus::running) continue;
    if (with_heartbeats && canister->machine->program->system_entry(Entry::heartbeat)) {
      enqueue(Message::task(id, Entry::heartbeat, std::make_shared<RootTotals>()));
    }
    if (canister->timer != 0 && canister->timer <= world.time) {
      canister->timer = 0;
      enqueue(Message::task(id, Entry::global_timer, std::make_shared<RootTotals>()));
    }
  }
  return state.queue.size() != before;
}

}  // namespace tally::runtime
