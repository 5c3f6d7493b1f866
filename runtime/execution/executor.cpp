#include "runtime/execution/executor.hpp"

#include <fmt/core.h>

namespace tally::runtime {

Progress Executor::progress() const {
  return {job_.canister->id, run.launch().entry, job_.call->method, run.counter_0()};
}

bool Executor::start(const Job& job, Launch launch) {
  job_ = job;
  launch.echoes_prints = world_.options.echoed_prints;
  launch.responded = job.call->answered;
  const bool has_certificate = !launch.replicated && job.call->origin.kind == Origin::Kind::user &&
                               (launch.entry == Entry::query || launch.entry == Entry::composite_query);
  host.begin(*job.canister, *job.call, *job.input, job.refund, world_.time, has_certificate);
  chosen_host_.reset();
  if (job.is_runaway) {
    run.prepare(*job.machine, launch);
    run.abort(ErrorCode::canister_trapped,
              fmt::format(
                  "One call has caused more than {} messages, so tally ends it: do canisters call each other for ever?",
                  world_.options.messages_per_call));
    return true;
  }
  if (world_.hooks.choose_host) {
    run.prepare(*job.machine, launch);
    try {
      chosen_host_ = world_.hooks.choose_host(host, progress());
    } catch (const std::exception& error) {
      run.abort(ErrorCode::canister_wasm_engine_error, fmt::format("The host failed: {}", error.what()));
      return true;
    }
  }
  return end_of_slice(
      run.start(*job.machine, chosen_host_ ? *chosen_host_ : host, launch, world_.options.slice_instructions));
}

bool Executor::resume() { return end_of_slice(run.resume(world_.options.slice_instructions)); }

bool Executor::end_of_slice(bool ended) {
  if (ended) return true;
  std::string why;
  if (world_.hooks.on_slice) {
    const std::lock_guard lock(world_.slice_hook_mutex);
    try {
      if (!world_.hooks.on_slice(progress())) why = "The execution was cancelled";
    } catch (const std::exception& error) {
      why = fmt::format("The host failed: {}", error.what());
    }
  }
  if (world_.cancelled) why = "The execution was cancelled";
  if (why.empty()) return false;
  run.abort(ErrorCode::canister_wasm_engine_error, why);
  return true;
}

Report Executor::report() {
  chosen_host_.reset();
  if (run.launch().replicated) {
    for (const std::string& text : host.prints) job_.canister->log(text, world_.time);
    if (run.failure()) job_.canister->log("[TRAP]: " + run.failure()->message, world_.time);
  }
  const Hooks& hooks = world_.hooks;
  if (!hooks.on_message && !(hooks.on_trap && run.failure()) && !(hooks.on_print && !host.prints.empty()))
    return {run.instructions()};

  auto record = std::make_unique<MessageRecord>();
  const CallContext& call = *job_.call;
  run.describe(*record);
  record->call_context = job_.call_context;
  record->parent = call.lineage.parent;
  record->parent_call_context = call.lineage.parent_call_context;
  record->canister = job_.canister->id;
  record->caller = call.origin.caller;
  record->method = call.method;
  record->arg_bytes = job_.input->reject ? job_.input->reject->message.size() : job_.input->reply.size();
  record->prints = std::move(host.prints);
  if (record->trap) {
    record->trap->call_chain = Chain::steps(call.lineage.chain.get());
    record->trap->call_chain.push_back({record->canister, call.method});
  } else {
    record->calls = host.calls.size();
    record->call_bytes = host.call_bytes;
  }
  return {run.instructions(), std::move(record)};
}

}  // namespace tally::runtime
