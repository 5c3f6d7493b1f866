// Query calls. A composite query's calls run depth first; its own changes are set aside while each callee runs.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "runtime/limits.hpp"
#include "runtime/replica.hpp"

namespace tally::runtime {
namespace {

class QueryGraph {
 public:
  explicit QueryGraph(Replica& replica) : replica_(replica), left_(replica.world.options.limits.query) {}

  struct Context {
    Canister* canister = nullptr;
    Context* caller = nullptr;
    u32 depth = 1;
    u64 id = 0;
    CallContext call{};
    /// Its changes so far, oldest first. Between its executions they are undone.
    std::vector<ExecutionState::Patch> changes{};
    std::optional<Answer> answer{};
    std::optional<Reject> failure{};
  };

  Answer ask(Message& request, Context* caller) {
    if (request.to.bytes().empty()) return *replica_.manage(request, false);
    Context context{
        .canister = replica_.find(request.to), .caller = caller, .depth = caller != nullptr ? caller->depth + 1 : 1};
    if (context.canister == nullptr) return {.reject = canister_not_found(request.to)};
    std::optional<Reject> refusal;
    const Program::Export* method = find_method(*context.canister, request.method, false, refusal);
    if (method == nullptr) return {.reject = refusal};
    context.id = ++replica_.state.call_contexts;
    context.call = {.origin = request.origin, .method = request.method, .lineage = request.lineage};
    if (const Context* outer = outer_of(context)) context.call.instructions = outer->call.instructions;

    proceed(context, {.entry = method->kind, .function = method->function, .is_query_callee = caller != nullptr},
            request.payload, std::nullopt);
    if (fatal_) return {.reject = fatal_};
    if (context.answer) return std::move(*context.answer);
    if (context.failure) return {.reject = context.canister->blame(*context.failure)};
    return Answer::rejected(ErrorCode::canister_did_not_reply,
                            fmt::format("Canister {} did not produce a response", request.to.text()));
  }

  RootTotals tally;

 private:
  [[nodiscard]] Context* outer_of(const Context& context) const {
    if (replica_.world.options.counter_1 != Counter1::call_graph) return nullptr;
    Context* outer = context.caller;
    while (outer != nullptr && outer->canister != context.canister) outer = outer->caller;
    return outer;
  }

  u64 execute(Context& context, Launch launch, const Answer& input, bool may_go_on) {
    Executor& executor = replica_.executor;
    ExecutionState& machine = *context.canister->machine;
    launch.replicated = false;
    launch.limit = left_;
    launch.earlier_instructions = context.call.instructions;
    for (ExecutionState::Patch& patch : context.changes) machine.swap(patch);
    executor.run_to_end({context.canister, &machine, &context.call, context.id, &input}, launch);
    if (executor.run.discards_changes() || (executor.host.calls.empty() && !may_go_on)) {
      machine.roll_back();
    } else {
      context.changes.push_back(machine.commit_reversibly());
    }
    for (std::size_t i = context.changes.size(); i != 0; --i) machine.swap(context.changes[i - 1]);
    left_ -= executor.run.instructions();
    Report report = executor.report();
    replica_.announce(report, tally);
    replica_.throw_if_cancelled();
    return report.instructions;
  }

  /// One execution, and all that it calls.
  void proceed(Context& context, const Launch& launch, const Answer& input, const std::optional<Callback>& cleanup) {
    Executor& executor = replica_.executor;
    const bool may_go_on = context.call.awaiting != 0;
    u64 instructions = execute(context, launch, input, may_go_on);
    const u64 execution = replica_.state.executions;
    std::vector<OutgoingCall> calls;
    context.failure = executor.run.failure();
    if (context.failure) {
      if (cleanup) instructions += execute(context, {.entry = Entry::cleanup, .callback = *cleanup}, input, may_go_on);
    } else {
      calls = std::move(executor.host.calls);
      context.answer = std::move(executor.host.answer);
    }
    for (Context* owner = &context; owner != nullptr; owner = outer_of(*owner))
      owner->call.instructions += instructions;

    context.call.awaiting += calls.size();
    for (OutgoingCall& call : calls) {
      if (context.answer || !may_call(context)) return;
      Message request{
          .to = call.callee,
          .origin = Origin{Origin::Kind::canister, context.canister->id},
          .method = std::move(call.method),
          .payload = {std::move(call.arg)},
          .lineage = {nullptr, execution, context.id,
                      Chain::extend(context.call.lineage.chain, {context.canister->id, context.call.method})}};
      const Answer answer = ask(request, &context);
      if (fatal_) return;
      --context.call.awaiting;
      proceed(context,
              {.entry = answer.reject ? Entry::reject_callback : Entry::reply_callback,
               .callback = answer.reject ? call.on_reject : call.on_reply},
              answer, call.on_cleanup);
    }
  }

  bool may_call(const Context& context) {
    // Each call nests on the native stack, so their number stays bounded under a raised limit too.
    constexpr u32 kMostCalls = 1'000;
    if (context.depth >= limits::kQueryDepth) {
      fatal_ = Reject{ErrorCode::query_call_graph_too_deep, "Composite query calls exceeded the maximum call depth."};
    } else if (left_ < limits::kQueryCallFee || ++calls_ > kMostCalls) {
      fatal_ = Reject{ErrorCode::query_call_graph_total_instruction_limit_exceeded,
                      "Composite query calls exceeded the instruction limit."};
    } else {
      left_ -= limits::kQueryCallFee;
    }
    return !fatal_;
  }

  Replica& replica_;
  u64 left_;
  u32 calls_ = 0;
  /// Ends the whole graph.
  std::optional<Reject> fatal_;
};

}  // namespace

Response Replica::query(const Call& call) {
  throw_if_cancelled();
  Message request{.to = call.canister,
                  .origin = Origin{Origin::Kind::user, call.sender},
                  .method = call.method,
                  .payload = {call.arg}};
  if (!call.sender_info.empty() || !call.sender_info_signer.empty()) {
    request.origin.details =
        std::make_shared<UserDetails>(UserDetails{call.effective_id, call.sender_info, call.sender_info_signer});
  }
  QueryGraph graph(*this);
  Answer answer = graph.ask(request, nullptr);
  return {std::move(answer.reject), std::move(answer.reply), graph.tally.instructions};
}

void Replica::run_apart(Canister& canister, CallContext& call, const Answer& input, const Launch& launch,
                        RootTotals& root) {
  executor.run_to_end({&canister, canister.machine.get(), &call, 0, &input}, launch);
  canister.machine->roll_back();
  Report report = executor.report();
  announce(report, root);
}

}  // namespace tally::runtime
