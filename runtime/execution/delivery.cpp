#include "runtime/execution/delivery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/limits.hpp"

namespace tally::runtime {

const Program::Export* find_method(const Canister& canister, std::string_view method, bool replicated,
                                   std::optional<Reject>& refusal) {
  refusal = canister.refusal();
  if (refusal) return nullptr;
  const Program::Export* found = canister.execution_state->program->find_method(method);
  if (found == nullptr || (!replicated && found->kind == Entry::update)) {
    refusal = canister.blame({ErrorCode::canister_method_not_found,
                              fmt::format("Canister has no {} method '{}'.", replicated ? "update" : "query", method)});
  } else if (replicated && found->kind == Entry::composite_query) {
    refusal = Reject{ErrorCode::composite_query_called_in_replicated_mode,
                     "Composite query cannot be called in replicated mode"};
  }
  return refusal ? nullptr : found;
}

bool Delivery::start(Parcel& parcel) {
  parcel_ = &parcel;
  job_ = {.canister = parcel.canister,
          .state = parcel.canister->execution_state.get(),
          .context = &fresh_,
          .input = &parcel.message.payload,
          .is_runaway = parcel.message.is_runaway};
  cleanup_.reset();
  failure_.reset();
  trapped_instructions_ = 0;
  switch (parcel.message.kind) {
    case Message::Kind::request: return start_request();
    case Message::Kind::task: return start_task();
    case Message::Kind::response: break;
  }
  return start_response();
}

bool Delivery::start_request() {
  Message& request = parcel_->message;
  const Canister& canister = *job_.canister;
  std::optional<Reject> refusal;
  const Program::Export* method = find_method(canister, request.method, true, refusal);
  const Cycles least = canister.settings.minimum_incoming_canister_call_cycles;
  if (request.origin.kind == Origin::Kind::canister && request.origin.caller != canister.id &&
      request.cycles.amount() < least) {
    refusal = Reject{ErrorCode::insufficient_cycles_in_call,
                     fmt::format("Canister {} requires at least {} cycles with each call", canister.id.text(), least)};
  }
  if (refusal) {
    parcel_->sent.push_back(request.respond({.reject = std::move(refusal)}));
    return true;
  }
  const InstructionLimits& limits = world_.options.limits;
  const bool is_update = method->kind == Entry::update;
  if (!is_update) parcel_->message.origin.deadline = 0;
  return open({.entry = method->kind,
               .function = method->function,
               .limit = is_update ? limits.update : limits.query,
               .memory_limit = is_update ? canister.memory_limit() : ~u64{0}});
}

bool Delivery::start_task() {
  const Entry entry = parcel_->message.entry;
  if (job_.state == nullptr || job_.canister->status != CanisterStatus::running) return true;
  const std::optional<u32> function = job_.state->program->system_entry(entry);
  return !function || open({.entry = entry, .function = *function, .limit = world_.options.limits.update});
}

bool Delivery::open(Launch launch) {
  Message& message = parcel_->message;
  // Field by field, since building a whole one and moving it here shows in a small message's time.
  fresh_.id = parcel_->call_context;
  fresh_.cycles = std::move(message.cycles);
  fresh_.origin = std::move(message.origin);
  fresh_.method = std::move(message.method);
  fresh_.lineage = message.lineage;
  fresh_.instructions = 0;
  fresh_.outer = 0;
  fresh_.awaiting = 0;
  fresh_.answered = message.kind == Message::Kind::task;
  for (const auto& [canister, context] : fresh_.lineage.contexts) {
    const auto outer =
        canister == job_.canister->id ? job_.canister->call_contexts.find(context) : job_.canister->call_contexts.end();
    if (outer == job_.canister->call_contexts.end()) continue;
    fresh_.outer = context;
    fresh_.instructions = outer->second.instructions;
  }
  launch.earlier_instructions = fresh_.instructions;
  return execute(launch);
}

bool Delivery::start_response() {
  Message& response = parcel_->message;
  Canister& canister = *job_.canister;
  const auto found = canister.awaited_calls.find(response.origin.token);
  // The call timed out, and its cycles went with it.
  if (found == canister.awaited_calls.end()) {
    canister.account.lose(response.cycles);
    return true;
  }
  const AwaitedCall awaited = found->second;
  canister.awaited_calls.erase(found);
  canister.awaited_bytes -= awaited.bytes;
  if (--canister.awaited_by_callee[awaited.callee] == 0 && canister.awaited_by_callee.size() > 16)
    canister.awaited_by_callee.erase(awaited.callee);
  job_.refund = response.cycles.amount();
  canister.account.deposit(response.cycles);

  const auto call = canister.call_contexts.find(awaited.call_context);
  // The canister was uninstalled meanwhile.
  if (call == canister.call_contexts.end()) return true;
  job_.context = &call->second;
  --job_.context->awaiting;
  cleanup_ = awaited.on_cleanup;
  const u64 limit = world_.options.limits.update;
  const bool is_reject = response.payload.reject.has_value();
  return execute({.entry = is_reject ? Entry::reject_callback : Entry::reply_callback,
                  .callback = is_reject ? awaited.on_reject : awaited.on_reply,
                  .limit = cleanup_ ? limit - static_cast<u64>(Cycles{limit} * limits::kCleanupPercent / 100) : limit,
                  .earlier_instructions = job_.context->instructions});
}

bool Delivery::conclude() {
  parcel_->reports.push_back(executor_.finish());
  const u64 instructions = parcel_->reports.back().instructions;
  if (!executor_.failure()) {
    Effects& effects = executor_.effects();
    ++job_.canister->version;
    for (PerformedCall& call : effects.calls) send(call);
    if (effects.answer) answer(std::move(*effects.answer));
  } else if (!failure_) {
    failure_ = executor_.failure();
    if (cleanup_) {
      trapped_instructions_ = instructions;
      job_.is_runaway = false;
      return execute({.entry = Entry::cleanup,
                      .callback = *cleanup_,
                      .limit = world_.options.limits.update - trapped_instructions_,
                      .earlier_instructions = job_.context->instructions});
    }
  }
  add_to_counter_1(trapped_instructions_ + instructions);
  if (const auto& record = parcel_->reports.back().record)
    record->call_context_instructions = job_.context->instructions;
  close();
  return true;
}

void Delivery::add_to_counter_1(u64 instructions) {
  std::map<u64, CallContext>& calls = job_.canister->call_contexts;
  for (CallContext* call = job_.context; call != nullptr;) {
    call->instructions += instructions;
    const auto outer = call->outer != 0 ? calls.find(call->outer) : calls.end();
    call = outer != calls.end() ? &outer->second : nullptr;
  }
}

void Delivery::send(PerformedCall& performed) {
  OutgoingCall& call = performed.call;
  constexpr u64 kSecond = 1'000'000'000;
  Canister& canister = *job_.canister;
  CallContext& context = *job_.context;
  const u64 deadline = call.timeout_seconds ? (subnet_.time() / kSecond + *call.timeout_seconds) * kSecond : 0;
  const u64 bytes = call.method.size() + call.arg.size();
  canister.awaited_calls.emplace_hint(
      canister.awaited_calls.end(), ++canister.calls_made,
      AwaitedCall{job_.context->id, call.callee, bytes, deadline, call.on_reply, call.on_reject, call.on_cleanup});
  ++canister.awaited_by_callee[call.callee];
  canister.awaited_bytes += bytes;
  ++context.awaiting;

  Message& request = parcel_->sent.emplace_back(context.request(canister.id, call));
  request.origin.token = canister.calls_made;
  request.origin.deadline = deadline;
  request.cycles = std::move(performed.attached);
  if (world_.options.counter_1 != Counter1::call_graph) return;
  auto& contexts = request.lineage.contexts;
  contexts = context.lineage.contexts;
  std::erase_if(contexts, [&](const auto& entry) { return entry.first == canister.id; });
  contexts.emplace_back(canister.id, context.id);
}

[[gnu::flatten]] void Delivery::answer(Payload answer) {
  if (!job_.context->answered) parcel_->sent.push_back(job_.context->respond(std::move(answer)));
}

void Delivery::close() {
  Canister& canister = *job_.canister;
  if (job_.context->awaiting != 0) {
    if (job_.context == &fresh_)
      canister.call_contexts.emplace_hint(canister.call_contexts.end(), job_.context->id, std::move(fresh_));
  } else {
    if (!job_.context->answered) {
      answer({.reject = failure_ ? canister.blame(*failure_)
                                 : Reject{ErrorCode::canister_did_not_reply,
                                          fmt::format("Canister {} did not reply to the call", canister.id.text())}});
    }
    if (job_.context != &fresh_) canister.call_contexts.erase(u64{job_.context->id});
  }
  canister.react(parcel_->sent, parcel_->message.lineage.root);
}

}  // namespace tally::runtime
