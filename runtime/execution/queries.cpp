// A composite query's calls run depth first; its own changes are set aside while each callee runs.
#include "runtime/execution/queries.hpp"

#include <fmt/core.h>

#include <cassert>

#include "runtime/execution/delivery.hpp"
#include "runtime/execution/ingress.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

class QueryGraph {
 public:
  QueryGraph(Driver& driver, const ManagementQuery& ask_management)
      : driver_(driver), subnet_(driver.subnet()), ask_management_(ask_management) {}

  /// One call of the graph.
  struct Node {
    Canister* canister = nullptr;
    Node* caller = nullptr;
    u32 depth = 1;
    CallContext context{};
    /// Its changes so far, oldest first. Between its executions they are undone.
    std::vector<ExecutionState::Patch> changes{};
    std::optional<Payload> answer{};
    std::optional<Reject> failure{};
  };

  /// Runs one call with all that it causes, and gives its answer. `caller` is null for the user's call.
  Payload ask(Message& request, Node* caller) {
    if (request.is_for_management()) return ask_management_(request);
    Node node{
        .canister = subnet_.find(request.to), .caller = caller, .depth = caller != nullptr ? caller->depth + 1 : 1};
    std::optional<Reject> refusal = why_unreachable(request, node);
    if (refusal) return {.reject = refusal};
    if (caller == nullptr) instructions_left_ = node.canister->host_subnet.limits.query;
    const Program::Export* method = find_method(*node.canister, request.method, false, refusal);
    if (method == nullptr) return {.reject = refusal};
    ++subnet_.counters().call_contexts;
    node.context = {.id = subnet_.counters().call_contexts,
                    .origin = request.origin,
                    .method = request.method,
                    .lineage = request.lineage};
    if (const Node* outer = outer_of(node)) node.context.instructions = outer->context.instructions;

    proceed(node, {.entry = method->kind, .function = method->function, .is_query_callee = caller != nullptr},
            request.payload, std::nullopt);
    if (fatal_) return {.reject = fatal_};
    if (node.answer) return std::move(*node.answer);
    if (node.failure) return {.reject = node.canister->blame(*node.failure)};
    return Payload::rejected(ErrorCode::canister_did_not_reply,
                             fmt::format("Canister {} did not produce a response", request.to.text()));
  }

 private:
  static std::optional<Reject> why_unreachable(const Message& request, const Node& node) {
    if (node.canister == nullptr) return canister_not_found(request.to);
    if (node.caller != nullptr && &node.caller->canister->host_subnet != &node.canister->host_subnet) {
      return Reject{ErrorCode::canister_not_found,
                    fmt::format("Canister {} not found on the subnet of the composite query", request.to.text())};
    }
    if (std::optional<Reject> refusal = node.canister->refusal()) return refusal;
    if (shortfall(*node.canister, 0) == 0) return std::nullopt;
    return Reject{ErrorCode::canister_out_of_cycles,
                  fmt::format("Canister {} is unable to process query calls because it's frozen. Please top up the "
                              "canister with cycles and try again.",
                              request.to.text())};
  }

  /// Under Counter1::call_graph, the nearest call further out in the same canister, which counts this one's work too.
  [[nodiscard]] Node* outer_of(const Node& node) const {
    if (driver_.options().counter_1 != Counter1::call_graph) return nullptr;
    Node* outer = node.caller;
    while (outer != nullptr && outer->canister != node.canister) outer = outer->caller;
    return outer;
  }

  /// Runs one execution on top of the node's earlier changes, and gives its instructions.
  u64 execute(Node& node, Launch launch, const Payload& input) {
    ExecutionState& state = *node.canister->execution_state;
    launch.replicated = false;
    launch.limit = instructions_left_;
    launch.earlier_instructions = node.context.instructions;
    for (ExecutionState::Patch& patch : node.changes) state.swap(patch);
    last_ = &driver_.run({node.canister, &state, &node.context, &input}, launch);
    const bool may_go_on = node.context.awaiting != 0 || !last_->effects().calls.empty();
    std::optional<ExecutionState::Patch> undo;
    Report report = last_->finish(may_go_on ? &undo : nullptr);
    if (undo) node.changes.push_back(std::move(*undo));
    for (std::size_t i = node.changes.size(); i != 0; --i) state.swap(node.changes[i - 1]);
    assert(report.instructions <= instructions_left_);
    instructions_left_ -= report.instructions;
    driver_.announce(report, node.context.lineage.ticket);
    driver_.world().throw_if_cancelled();
    return report.instructions;
  }

  /// Runs one execution, and then each call that it made followed by that call's callback, until the node has answered.
  void proceed(Node& node, const Launch& launch, const Payload& input, const std::optional<Callback>& cleanup) {
    u64 instructions = execute(node, launch, input);
    const u64 execution = subnet_.counters().executions;
    std::vector<PerformedCall> calls;
    node.failure = last_->failure();
    if (!node.failure) {
      calls = std::move(last_->effects().calls);
      node.answer = std::move(last_->effects().answer);
    } else if (cleanup) {
      instructions += execute(node, {.entry = Entry::cleanup, .callback = *cleanup}, input);
    }
    for (Node* owner = &node; owner != nullptr; owner = outer_of(*owner)) owner->context.instructions += instructions;

    node.context.awaiting += calls.size();
    for (PerformedCall& performed : calls) {
      if (node.answer || !may_call(node)) return;
      OutgoingCall& call = performed.call;
      Message request = node.context.request(node.canister->id, call);
      request.lineage.parent = execution;
      const Payload answer = ask(request, &node);
      if (fatal_) return;
      --node.context.awaiting;
      proceed(node,
              {.entry = answer.reject ? Entry::reject_callback : Entry::reply_callback,
               .callback = answer.reject ? call.on_reject : call.on_reply},
              answer, call.on_cleanup);
    }
  }

  /// Takes the fee for one more call out of the instructions that are left. Past a limit it ends the whole graph.
  bool may_call(const Node& node) {
    // Each call nests on the native stack, so their number stays bounded under a raised limit too.
    constexpr u32 kMostCalls = 1'000;
    if (node.depth >= limits::kQueryDepth) {
      fatal_ = Reject{ErrorCode::query_call_graph_too_deep, "Composite query calls exceeded the maximum call depth."};
    } else if (instructions_left_ < limits::kQueryCallFee || calls_ == kMostCalls) {
      fatal_ = Reject{ErrorCode::query_call_graph_total_instruction_limit_exceeded,
                      "Composite query calls exceeded the instruction limit."};
    } else {
      ++calls_;
      instructions_left_ -= limits::kQueryCallFee;
    }
    return !fatal_;
  }

  Driver& driver_;
  SubnetState& subnet_;
  const ManagementQuery& ask_management_;
  /// The executor of the latest execution.
  Executor* last_ = nullptr;
  u64 instructions_left_ = 0;
  u32 calls_ = 0;
  /// Once it is set nothing more runs, and it is the answer to the user.
  std::optional<Reject> fatal_;
};

}  // namespace

Response run_query(Driver& driver, const Call& call, const ManagementQuery& ask_management) {
  driver.world().throw_if_cancelled();
  Message request = request_of(Call(call));
  const u64 before = driver.totals().instructions;
  Payload answer = QueryGraph(driver, ask_management).ask(request, nullptr);
  return {std::move(answer.reject), std::move(answer.bytes), driver.totals().instructions - before};
}

}  // namespace tally::runtime
