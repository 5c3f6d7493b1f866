#include "runtime/execution/delivery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/execution/ingress.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

Cycles message_fees(const Canister& canister) {
  const CyclesBurnt& burnt = canister.account.burnt();
  return burnt[CyclesCause::execution] + burnt[CyclesCause::calls];
}

}  // namespace

Reject composite_query_is_replicated() {
  return {ErrorCode::composite_query_called_in_replicated_mode, "Composite query cannot be called in replicated mode"};
}

const Program::Export* find_method(const Canister& canister, std::string_view method, bool replicated,
                                   std::optional<Reject>& refusal) {
  if (!canister.execution_state) {
    refusal = canister.blame({ErrorCode::canister_wasm_module_not_found,
                              "Attempted to execute a message, but the canister contains no Wasm module."});
    return nullptr;
  }
  const Program::Export* found = canister.execution_state->program->find_method(method);
  if (found == nullptr || (!replicated && found->kind == Entry::update)) {
    refusal = canister.blame({ErrorCode::canister_method_not_found,
                              fmt::format("Canister has no {} method '{}'.", replicated ? "update" : "query", method)});
  } else if (replicated && found->kind == Entry::composite_query) {
    refusal = composite_query_is_replicated();
  }
  return refusal ? nullptr : found;
}

bool Delivery::start(Parcel& parcel) {
  parcel.is_deferred = parcel.canister->must_defer(*parcel.message);
  if (parcel.is_deferred) return true;
  parcel_ = &parcel;
  job_ = {.canister = parcel.canister,
          .state = parcel.canister->execution_state.get(),
          .context = &fresh_,
          .input = &parcel.message->payload,
          .is_runaway = parcel.message->is_runaway};
  fees_before_ = message_fees(*parcel.canister);
  cleanup_.reset();
  failure_.reset();
  trapped_instructions_ = 0;
  switch (parcel.message->kind) {
    case Message::Kind::request: return start_request();
    case Message::Kind::task: return start_task();
    case Message::Kind::response: break;
  }
  return start_response();
}

Cycles Delivery::missing_for(u64 instructions) const {
  Canister& canister = *job_.canister;
  return shortfall(canister, canister.host_subnet.tariff.prepayment(instructions, canister.is_wasm64()));
}

void Delivery::prepay(u64 instructions) {
  Canister& canister = *job_.canister;
  prepaid_ = canister.account.withdraw(canister.host_subnet.tariff.prepayment(instructions, canister.is_wasm64()));
  prepaid_instructions_ = instructions;
}

void Delivery::settle(u64 instructions) {
  Canister& canister = *job_.canister;
  const Cycles fee = canister.host_subnet.tariff.execution(instructions, prepaid_instructions_, canister.is_wasm64());
  canister.account.settle(prepaid_, fee, CyclesCause::execution);
}

bool Delivery::start_request() {
  std::variant<Launch, Payload> admitted = admit_request();
  if (const Launch* launch = std::get_if<Launch>(&admitted)) return open(*launch);
  parcel_->sent.push_back(parcel_->message->respond(std::get<Payload>(std::move(admitted))));
  return true;
}

std::variant<Launch, Payload> Delivery::admit_request() {
  Origin& origin = parcel_->message->origin;
  Canister& canister = *job_.canister;
  if (canister.status != CanisterStatus::running) return Payload{.reject = canister.refusal()};
  const Cycles least = canister.settings.minimum_incoming_canister_call_cycles;
  if (origin.kind == Origin::Kind::canister && origin.caller != canister.id &&
      parcel_->message->cycles.amount() < least) {
    return Payload::rejected(
        ErrorCode::insufficient_cycles_in_call,
        fmt::format("Canister {} requires at least {} cycles with each call", canister.id.text(), least));
  }
  std::optional<Reject> refusal;
  const Program::Export* method = find_method(canister, parcel_->message->method, true, refusal);
  if (job_.state == nullptr) return failure_for(origin, std::move(*refusal));

  // A replica takes the prepayment before it looks for the method, so from here on a failure costs the base fee.
  const bool is_query = method != nullptr && method->kind == Entry::query;
  const u64 instructions = is_query ? abi::kPrepaidForQuery : abi::kPrepaidForUpdate;
  if (const Cycles missing = missing_for(instructions); missing != 0)
    return failure_for(origin, out_of_cycles(canister, missing, origin.caller));
  prepay(instructions);
  const u64 memory_limit = is_query ? kNoMemoryLimit : canister.memory_limit();
  if (method != nullptr && job_.state->heap_bytes() > memory_limit)
    refusal = canister.blame(memory_limit_exceeded(memory_limit, job_.state->heap_bytes()));
  if (refusal) {
    settle(0);
    return failure_for(origin, std::move(*refusal));
  }
  if (is_query) origin.deadline = 0;
  const InstructionLimits& limits = canister.host_subnet.limits;
  return Launch{.entry = method->kind,
                .function = method->function,
                .limit = is_query ? limits.query : limits.update,
                .memory_limit = memory_limit};
}

/// The canister may have changed since the task was queued. A timer or a hook that cannot run now is left as it is, so
/// that it runs later.
bool Delivery::start_task() {
  const Entry entry = parcel_->message->entry;
  Canister& canister = *job_.canister;
  if (entry == Entry::on_low_wasm_memory) {
    canister.is_hook_queued = false;
    if (canister.low_memory_hook != LowMemoryHook::ready) return true;
  }
  if (entry == Entry::global_timer && !canister.is_timer_due(subnet_.time())) return true;
  if (!canister.can_run(entry) || missing_for(abi::kPrepaidForUpdate) != 0) return true;
  prepay(abi::kPrepaidForUpdate);
  if (entry == Entry::global_timer) canister.timer = 0;
  if (entry == Entry::on_low_wasm_memory) canister.low_memory_hook = LowMemoryHook::executed;
  return open({.entry = entry,
               .function = *job_.state->program->system_entry(entry),
               .limit = canister.host_subnet.limits.update});
}

/// Opens a call context for a request or a task, and runs its first execution.
bool Delivery::open(Launch launch) {
  Message& message = *parcel_->message;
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
    if (canister != job_.canister->id) continue;
    if (!job_.canister->call_contexts.contains(context)) continue;
    job_.canister->counts.settle(job_.canister->call_contexts, context);
    fresh_.outer = context;
    fresh_.instructions = job_.canister->call_contexts.at(context).instructions;
  }
  launch.earlier_instructions = fresh_.instructions;
  return execute(launch);
}

/// Takes the refund, ends the wait for the call and pays for the response, and then runs the callback.
bool Delivery::start_response() {
  Message& response = *parcel_->message;
  Canister& canister = *job_.canister;
  job_.refund = response.cycles.amount();
  canister.account.deposit(response.cycles);
  std::optional<AwaitedCall> found = canister.awaited_calls.take(response.origin.token);
  // The call has timed out, so only its refund is of any use.
  if (!found) return true;
  AwaitedCall& awaited = *found;
  if (canister.awaited_calls.empty()) canister.earliest_deadline.reset();
  canister.awaited_bytes -= awaited.bytes;
  canister.message_memory -= awaited.prepaid.message_memory;
  u64& awaited_of_callee = canister.awaited_by_callee[awaited.callee];
  --awaited_of_callee;
  // A few callees keep their entries at zero, which spares the next call to them an allocation.
  constexpr std::size_t kKeptCallees = 16;
  if (awaited_of_callee == 0 && canister.awaited_by_callee.size() > kKeptCallees)
    canister.awaited_by_callee.take(awaited.callee);
  const u64 bytes = response.payload.priced_bytes();
  canister.account.settle(awaited.prepaid.for_response, canister.host_subnet.tariff.transmission(bytes),
                          CyclesCause::calls);
  prepaid_ = std::move(awaited.prepaid.for_callback);
  prepaid_instructions_ = abi::kPrepaidForUpdate;

  CallContext* context = canister.call_contexts.edit(awaited.call_context);
  // The canister was uninstalled meanwhile.
  if (context == nullptr) {
    settle(0);
    return true;
  }
  canister.counts.settle(canister.call_contexts, context->id);
  job_.context = context;
  --job_.context->awaiting;
  cleanup_ = awaited.on_cleanup;
  // A callback leaves part of the limit to its cleanup, so that this can run even if the callback has used up its own.
  const u64 limit = canister.host_subnet.limits.update;
  const u64 for_cleanup = cleanup_ ? static_cast<u64>(Cycles{limit} * limits::kCleanupPercent / 100) : 0;
  const bool is_reject = response.payload.reject.has_value();
  return execute({.entry = is_reject ? Entry::reject_callback : Entry::reply_callback,
                  .callback = is_reject ? awaited.on_reject : awaited.on_reply,
                  .limit = limit - for_cleanup,
                  .earlier_instructions = job_.context->instructions});
}

/// Follows each execution that has ended. After a callback's trap it starts the cleanup, and so comes here once more.
bool Delivery::conclude() {
  parcel_->reports.push_back(executor_.finish());
  const u64 instructions = parcel_->reports.back().instructions;
  if (!executor_.failure()) {
    Effects& effects = executor_.effects();
    for (PerformedCall& call : effects.calls) send(call);
    ++job_.canister->version;
    if (effects.answer) answer(std::move(*effects.answer));
  } else if (failure_) {
    failure_->message += "\n\ncall_on_cleanup also failed:\n\n" + executor_.failure()->message;
  } else {
    failure_ = executor_.failure();
    if (cleanup_) {
      trapped_instructions_ = instructions;
      job_.is_runaway = false;
      return execute({.entry = Entry::cleanup,
                      .callback = *cleanup_,
                      .limit = job_.canister->host_subnet.limits.update - trapped_instructions_,
                      .earlier_instructions = job_.context->instructions});
    }
  }
  settle(trapped_instructions_ + instructions);
  job_.canister->counts.add(job_.canister->call_contexts, *job_.context, trapped_instructions_ + instructions);
  if (const auto& record = parcel_->reports.back().record)
    record->call_context_instructions = job_.context->instructions;
  report_fees();
  close();
  return true;
}

/// A callback and its cleanup are paid for together. The cleanup's record gets the price of its own instructions, and
/// the first record gets all the rest that the ledger has taken.
void Delivery::report_fees() {
  const Canister& canister = *job_.canister;
  const std::vector<Report>& reports = parcel_->reports;
  const Cycles for_cleanup =
      reports.size() > 1 ? canister.host_subnet.tariff.instructions(reports[1].instructions, canister.is_wasm64()) : 0;
  if (reports.size() > 1 && reports[1].record) reports[1].record->cycles = for_cleanup;
  if (!reports[0].record) return;
  const Cycles fees = message_fees(canister) - fees_before_;
  Cycles& cycles = reports[0].record->cycles;
  cycles = fees - std::min(fees, for_cleanup);
  const CallContext& context = *job_.context;
  if (parcel_->message->is_ingress())
    cycles += ingress_fee(canister.host_subnet, canister.id, context.origin.caller, context.method, job_.input->bytes);
}

[[gnu::flatten]] void Delivery::send(PerformedCall& performed) {
  OutgoingCall& call = performed.call;
  Canister& canister = *job_.canister;
  CallContext& context = *job_.context;
  const u64 deadline = call.timeout_seconds ? (subnet_.time() / kSecond + *call.timeout_seconds) * kSecond : 0;
  const u64 bytes = call.method.size() + call.arg.size();
  canister.message_memory += performed.prepaid.message_memory;
  ++canister.calls_made;
  canister.awaited_calls.insert(
      canister.calls_made, AwaitedCall{job_.context->id, call.callee, bytes, deadline, call.on_reply, call.on_reject,
                                       call.on_cleanup, std::move(performed.prepaid)});
  if (deadline != 0) canister.earliest_deadline = std::min(deadline, canister.earliest_deadline.value_or(deadline));
  ++canister.awaited_by_callee[call.callee];
  canister.awaited_bytes += bytes;
  ++context.awaiting;

  Message& request = parcel_->sent.emplace_back(context.request(canister.id, call));
  request.origin.token = canister.calls_made;
  request.origin.deadline = deadline;
  request.origin.caller_version = canister.version;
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

/// The reject that the caller gets from a call context which ends without having answered.
Payload Delivery::missing_answer() const {
  const Origin& origin = job_.context->origin;
  if (failure_) return failure_for(origin, job_.canister->blame(*failure_));
  return Payload::rejected(ErrorCode::canister_did_not_reply,
                           origin.kind == Origin::Kind::canister
                               ? "No response"
                               : fmt::format("Canister {} did not reply to the call", job_.canister->id.text()));
}

/// A call context that still awaits responses stays with the canister. Any other ends here.
[[gnu::flatten]] void Delivery::close() {
  Canister& canister = *job_.canister;
  if (job_.context->awaiting != 0) {
    if (job_.context == &fresh_) canister.call_contexts.insert(u64{fresh_.id}, std::move(fresh_));
  } else {
    if (!job_.context->answered) answer(missing_answer());
    if (job_.context != &fresh_) canister.call_contexts.take(u64{job_.context->id});
  }
  canister.react(parcel_->sent, parcel_->message->lineage.ticket);
}

}  // namespace tally::runtime
