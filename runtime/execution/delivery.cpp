#include "runtime/execution/delivery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/limits.hpp"

namespace tally::runtime {

const Program::Export* find_method(const Canister& canister, std::string_view method, bool replicated,
                                   std::optional<Reject>& refusal) {
  refusal = canister.refusal();
  if (refusal) return nullptr;
  const Program::Export* found = canister.machine->program->find_method(method);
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
          .machine = parcel.canister->machine.get(),
          .call = &fresh_,
          .call_context = parcel.call_context,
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
  const Message& request = parcel_->message;
  const Canister& canister = *job_.canister;
  std::optional<Reject> refusal;
  const Program::Export* method = find_method(canister, request.method, true, refusal);
  const Cycles least = canister.settings.minimum_incoming_canister_call_cycles;
  if (request.origin.kind == Origin::Kind::canister && request.origin.caller != canister.id &&
      request.origin.cycles < least) {
    refusal = Reject{ErrorCode::insufficient_cycles_in_call,
                     fmt::format("Canister {} requires at least {} cycles with each call", canister.id.text(), least)};
  }
  if (refusal) {
    parcel_->sent.push_back(Message::response(request.origin, {.reject = std::move(refusal)}, request.lineage.root));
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
  if (job_.machine == nullptr || job_.canister->status != CanisterStatus::running) return true;
  const std::optional<u32> function = job_.machine->program->system_entry(entry);
  return !function || open({.entry = entry, .function = *function, .limit = world_.options.limits.update});
}

bool Delivery::open(Launch launch) {
  Message& message = parcel_->message;
  // Field by field, since building a whole one and moving it here shows in a small message's time.
  fresh_.origin = std::move(message.origin);
  fresh_.method = std::move(message.method);
  fresh_.lineage = message.lineage;
  fresh_.instructions = 0;
  fresh_.outer = 0;
  fresh_.awaiting = 0;
  fresh_.answered = message.kind == Message::Kind::task;
  for (const auto& [canister, context] : fresh_.lineage.contexts) {
    const auto outer =
        canister == job_.canister->id ? job_.canister->open_calls.find(context) : job_.canister->open_calls.end();
    if (outer == job_.canister->open_calls.end()) continue;
    fresh_.outer = context;
    fresh_.instructions = outer->second.instructions;
  }
  launch.earlier_instructions = fresh_.instructions;
  return execute(launch);
}

bool Delivery::start_response() {
  const Message& response = parcel_->message;
  Canister& canister = *job_.canister;
  const auto found = canister.awaited_calls.find(response.origin.token);
  // The call timed out, and its cycles went with it.
  if (found == canister.awaited_calls.end()) return true;
  const AwaitedCall awaited = found->second;
  canister.awaited_calls.erase(found);
  canister.awaited_bytes -= awaited.bytes;
  if (--canister.awaited_by_callee[awaited.callee] == 0 && canister.awaited_by_callee.size() > 16)
    canister.awaited_by_callee.erase(awaited.callee);
  canister.deposit(job_.refund = response.origin.cycles);

  const auto call = canister.open_calls.find(job_.call_context = awaited.call_context);
  // The canister was uninstalled meanwhile.
  if (call == canister.open_calls.end()) return true;
  job_.call = &call->second;
  --job_.call->awaiting;
  cleanup_ = awaited.on_cleanup;
  const u64 limit = world_.options.limits.update;
  const bool is_reject = response.payload.reject.has_value();
  return execute({.entry = is_reject ? Entry::reject_callback : Entry::reply_callback,
                  .callback = is_reject ? awaited.on_reject : awaited.on_reply,
                  .limit = cleanup_ ? limit - static_cast<u64>(Cycles{limit} * limits::kCleanupPercent / 100) : limit,
                  .earlier_instructions = job_.call->instructions});
}

bool Delivery::conclude() {
  Run& run = executor_.run;
  CanisterHost& host = executor_.host;
  run.commit_or_roll_back();
  parcel_->reports.push_back(executor_.report());
  if (!run.failure()) {
    host.apply(*job_.call);
    ++job_.canister->version;
    for (OutgoingCall& call : host.calls) send(call);
    if (host.answer) answer(std::move(*host.answer));
  } else if (!failure_) {
    failure_ = run.failure();
    if (cleanup_) {
      trapped_instructions_ = run.instructions();
      job_.is_runaway = false;
      return execute({.entry = Entry::cleanup,
                      .callback = *cleanup_,
                      .limit = world_.options.limits.update - trapped_instructions_,
                      .earlier_instructions = job_.call->instructions});
    }
  }
  add_to_counter_1(trapped_instructions_ + run.instructions());
  if (const auto& record = parcel_->reports.back().record) record->call_context_instructions = job_.call->instructions;
  close();
  return true;
}

void Delivery::add_to_counter_1(u64 instructions) {
  std::map<u64, CallContext>& calls = job_.canister->open_calls;
  for (CallContext* call = job_.call; call != nullptr;) {
    call->instructions += instructions;
    const auto outer = call->outer != 0 ? calls.find(call->outer) : calls.end();
    call = outer != calls.end() ? &outer->second : nullptr;
  }
}

void Delivery::send(OutgoingCall& call) {
  constexpr u64 kSecond = 1'000'000'000;
  Canister& canister = *job_.canister;
  CallContext& context = *job_.call;
  const u64 deadline = call.timeout_seconds ? (world_.time / kSecond + *call.timeout_seconds) * kSecond : 0;
  const u64 bytes = call.method.size() + call.arg.size();
  canister.awaited_calls.emplace_hint(
      canister.awaited_calls.end(), ++canister.calls_made,
      AwaitedCall{job_.call_context, call.callee, bytes, deadline, call.on_reply, call.on_reject, call.on_cleanup});
  ++canister.awaited_by_callee[call.callee];
  canister.awaited_bytes += bytes;
  ++context.awaiting;

  Lineage lineage{context.lineage.root, 0, job_.call_context,
                  Chain::extend(context.lineage.chain, {canister.id, context.method})};
  if (world_.options.counter_1 == Counter1::call_graph) {
    lineage.contexts = context.lineage.contexts;
    std::erase_if(lineage.contexts, [&](const auto& entry) { return entry.first == canister.id; });
    lineage.contexts.emplace_back(canister.id, job_.call_context);
  }
  parcel_->sent.push_back(
      {.to = call.callee,
       .origin = Origin{Origin::Kind::canister, canister.id, canister.calls_made, deadline, call.cycles},
       .method = std::move(call.method),
       .payload = {std::move(call.arg)},
       .lineage = std::move(lineage)});
}

[[gnu::flatten]] void Delivery::answer(Answer answer) {
  CallContext& call = *job_.call;
  if (std::exchange(call.answered, true)) return;
  parcel_->sent.push_back(Message::response(call.origin, std::move(answer), call.lineage.root));
  call.origin.cycles = 0;
}

void Delivery::close() {
  Canister& canister = *job_.canister;
  if (job_.call->awaiting != 0) {
    if (job_.call == &fresh_)
      canister.open_calls.emplace_hint(canister.open_calls.end(), job_.call_context, std::move(fresh_));
  } else {
    if (!job_.call->answered) {
      answer({.reject = failure_ ? canister.blame(*failure_)
                                 : Reject{ErrorCode::canister_did_not_reply,
                                          fmt::format("Canister {} did not reply to the call", canister.id.text())}});
    }
    if (job_.call != &fresh_) canister.open_calls.erase(job_.call_context);
  }
  canister.react(parcel_->sent, parcel_->message.lineage.root);
}

}  // namespace tally::runtime
