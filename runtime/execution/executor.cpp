#include "runtime/execution/executor.hpp"

#include <fmt/core.h>

#include "runtime/execution/replay.hpp"
#include "runtime/system/built_in.hpp"

namespace tally::runtime {

Progress Executor::progress() const {
  return {job_.canister->id, run_.launch().entry, job_.context->method, run_.counter_0(), run_.page_instructions()};
}

bool Executor::start(const Job& job, Launch launch) {
  job_ = job;
  launch.echoes_prints = world_.options.echoed_prints || job.canister->host_subnet.is_system;
  launch.log_limit = static_cast<u64>(job.canister->settings.log_memory_limit);
  launch.tariff = &job.canister->host_subnet.tariff;
  launch.responded = job.context->answered;
  const bool has_certificate = !launch.replicated && job.context->origin.kind == Origin::Kind::user &&
                               (launch.entry == Entry::query || launch.entry == Entry::composite_query);
  host_.begin(*job.canister, *job.state, *job.context, *job.input, job.refund, subnet_.time(), has_certificate);
  chosen_host_.reset();
  replay_.reset();
  if (job.is_runaway) {
    run_.prepare(*job.state, launch);
    run_.abort(
        TrapCause::too_many_messages, ErrorCode::canister_trapped,
        fmt::format(
            "One call has caused more than {} messages, so tally ends it: do canisters call each other for ever?",
            world_.options.messages_per_call));
    return true;
  }
  if (job.canister->is_built_in) {
    run_.start_without_code(*job.state, launch, [&] {
      run_built_in(*job.canister, host_, job.context->method, launch.entry, launch.callback, world_.options);
    });
    return true;
  }
  if (world_.hooks.choose_host) {
    run_.prepare(*job.state, launch);
    try {
      chosen_host_ = world_.hooks.choose_host(host_, progress());
    } catch (...) {
      run_.abort_for_exception();
      return true;
    }
  }
  if (world_.hooks.keeps_replays) [[unlikely]]
    keep_replay(launch);
  return end_of_slice(
      run_.start(*job.state, chosen_host_ ? *chosen_host_ : host_, launch, world_.options.slice_instructions));
}

/// An execution does without one rather than fail for it.
void Executor::keep_replay(const Launch& launch) try {
  if (chosen_host_ || !world_.hooks.on_message) return;
  replay_ = std::make_shared<const Replay>(Replay{world_.options, subnet_.time(), *job_.canister, job_.state->save(),
                                                  job_.state->heap_number(), *job_.context, *job_.input, job_.refund,
                                                  launch});
} catch (const std::bad_alloc&) {
  return;
} catch (const vm::UnreadablePage&) {
  return;
}

bool Executor::resume() { return end_of_slice(run_.resume(world_.options.slice_instructions)); }

bool Executor::end_of_slice(bool ended) {
  if (ended) {
    if (std::exception_ptr cause = run_.take_unreadable_page()) world_.cancel_for(std::move(cause));
    return true;
  }
  bool may_go_on = true;
  if (world_.hooks.on_slice) {
    const std::lock_guard lock(world_.hook_mutex);
    try {
      may_go_on = world_.hooks.on_slice(progress());
    } catch (...) {
      run_.abort_for_exception();
      return true;
    }
  }
  if (may_go_on && !world_.cancelled) return false;
  run_.abort(TrapCause::cancelled, ErrorCode::canister_wasm_engine_error, "The execution was cancelled");
  return true;
}

Report Executor::finish(std::optional<ExecutionState::Patch>* undo) {
  chosen_host_.reset();
  const bool is_replicated = run_.launch().replicated;
  // The changes of a composite query last only as long as somebody can take them back.
  run_.commit_or_roll_back(!run_.discards_changes() && (is_replicated || undo != nullptr), undo);
  host_.end(is_replicated && !failure());
  if (is_replicated) {
    write_log();
    job_.canister->usage += {1, run_.instructions()};
  }
  const Hooks& hooks = world_.hooks;
  const bool is_wanted =
      hooks.on_message || (hooks.on_trap && failure()) || (hooks.on_print && !effects().prints.empty());
  return {run_.instructions(), run_.page_instructions(), is_wanted ? make_record() : nullptr};
}

void Executor::write_log() {
  for (const std::string& text : effects().prints) job_.canister->write_log(text, subnet_.time());
  if (!failure()) return;
  if (const std::optional<std::string> text = run_.trap_log_record()) job_.canister->write_log(*text, subnet_.time());
}

std::unique_ptr<MessageRecord> Executor::make_record() {
  auto record = std::make_unique<MessageRecord>();
  const CallContext& context = *job_.context;
  run_.fill_in(*record);
  record->call_context = context.id;
  record->parent = context.lineage.parent;
  record->parent_call_context = context.lineage.parent_call_context;
  record->canister = job_.canister->id;
  record->is_built_in = job_.canister->is_built_in;
  record->caller = context.origin.caller;
  record->method = context.method;
  record->arg_bytes = job_.input->reject ? job_.input->reject->message.size() : job_.input->bytes.size();
  record->ticket = context.lineage.ticket;
  record->refunded_cycles = job_.refund;
  record->given_reject = job_.input->reject;
  record->prints = std::move(effects().prints);
  const TrapCause cause = record->trap ? record->trap->cause : TrapCause::canister;
  record->replay = std::move(replay_);
  // Neither would end the same way again.
  if (cause == TrapCause::cancelled || cause == TrapCause::host) record->replay.reset();
  if (record->trap) {
    record->trap->call_chain = Chain::steps(context.lineage.chain.get());
    record->trap->call_chain.push_back({record->canister, context.method});
  } else {
    record->calls = effects().calls.size();
    record->call_bytes = effects().call_bytes;
    for (const PerformedCall& call : effects().calls) record->attached_cycles += call.attached.amount();
  }
  return record;
}

}  // namespace tally::runtime
