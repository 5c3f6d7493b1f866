#include "runtime/search/stepper.hpp"

#include "runtime/replica.hpp"
#include "runtime/state/limits.hpp"

namespace tally::runtime {
namespace {

bool is_canisters_call(const Message& message) {
  return message.kind == Message::Kind::request && message.origin.kind == Origin::Kind::canister;
}

/// Null if the caller no longer waits for the call.
const AwaitedCall* awaited_call(const SubnetState& subnet, const Origin& origin) {
  const Canister* caller = subnet.peek(origin.caller);
  return caller != nullptr ? caller->awaited_calls.find(origin.token) : nullptr;
}

const CallContext* awaiting_context(const SubnetState& subnet, const Origin& origin) {
  const AwaitedCall* call = awaited_call(subnet, origin);
  return call != nullptr ? subnet.peek(origin.caller)->call_contexts.find(call->call_context) : nullptr;
}

/// Follows a chain of calls back to the user or the system. It gives a canister's origin if the chain is broken, or
/// too long to be worth following.
const Origin& first_origin(const SubnetState& subnet, const Origin& last) {
  constexpr u32 kLongestChain = 1'000;
  const Origin* origin = &last;
  for (u32 calls = 0; origin->kind == Origin::Kind::canister && calls < kLongestChain; ++calls) {
    const CallContext* context = awaiting_context(subnet, *origin);
    if (context == nullptr) break;
    origin = &context->origin;
  }
  return *origin;
}

StepDetails describe_response(const SubnetState& subnet, const Origin& origin, bool is_reject) {
  StepDetails details{is_reject ? StepDetails::Message::reject : StepDetails::Message::reply};
  if (const AwaitedCall* call = awaited_call(subnet, origin)) details.peer = call->callee;
  if (const CallContext* context = awaiting_context(subnet, origin)) details.method = context->method;
  return details;
}

}  // namespace

std::vector<Step> Stepper::steps() const {
  const SubnetState& state = replica().state();
  const std::span<const Message> queue = state.queue().messages();
  std::vector<Step> steps;
  for (const std::size_t place : replica().scheduler().runnable())
    steps.push_back({Step::Kind::deliver, queue[place].to, place});
  for (const Canister* canister : state.roster().with(Need::alarm, state.time())) {
    if (canister->is_timer_due(state.time()) && !canister->is_hook_queued)
      steps.push_back({Step::Kind::timer, canister->id});
  }
  for (std::size_t place = 0; place < queue.size(); ++place) {
    if (is_canisters_call(queue[place])) steps.push_back({Step::Kind::reject, queue[place].to, place});
  }
  for (const Canister* canister : state.roster().with(Need::open_calls)) {
    for (const auto& [token, call] : canister->awaited_calls) {
      if (call.deadline != 0) steps.push_back({Step::Kind::expire, canister->id, token});
    }
  }
  return steps;
}

void Stepper::take(const Step& step) {
  const Replica::Driving driving(replica());
  SubnetState& state = replica().state();
  Scheduler& scheduler = replica().scheduler();
  switch (step.kind) {
    case Step::Kind::deliver: return scheduler.step(step.number);
    case Step::Kind::timer: return scheduler.step(Message::task(step.canister, Entry::global_timer));
    case Step::Kind::expire: return scheduler.step(Rounds::expire(*state.find(step.canister), step.number));
    case Step::Kind::reject: {
      std::vector<Message> taken;
      state.queue().take_one(step.number, taken);
      const std::string cause = fmt::format("Canister {} input queue is full", step.canister.text());
      state.post(taken[0].respond(Payload::rejected(ErrorCode::canister_queue_full, cause)));
    }
  }
}

StepDetails Stepper::describe(const Step& step) const {
  const SubnetState& state = replica().state();
  if (step.kind == Step::Kind::timer) return {StepDetails::Message::task, "canister_global_timer"};
  const Message* message = step.kind != Step::Kind::expire ? &state.queue().messages()[step.number] : nullptr;
  const Origin origin = message != nullptr
                            ? message->origin
                            : Origin{.kind = Origin::Kind::canister, .caller = step.canister, .token = step.number};
  StepDetails details;
  if (message == nullptr || message->kind == Message::Kind::response) {
    details = describe_response(state, origin, message == nullptr || message->payload.reject);
  } else {
    details.message = message->kind == Message::Kind::task ? StepDetails::Message::task : StepDetails::Message::call;
    details.method = message->method;
    if (is_canisters_call(*message)) details.peer = origin.caller;
  }
  details.is_unawaited = origin.kind == Origin::Kind::canister && awaited_call(state, origin) == nullptr;
  if (const Origin& first = first_origin(state, origin); first.kind == Origin::Kind::user)
    details.cause = Ticket{first.token};
  return details;
}

Response Stepper::manage(Call call) {
  assert(call.canister == Principal::management());
  const Replica::Driving driving(replica());
  SubnetState& state = replica().state();
  const Ticket ticket = replica().submit(std::move(call));
  if (!is_answered(ticket)) replica().scheduler().step(state.queue().messages().size() - 1);
  return subnet_.collect(ticket).value();
}

void Stepper::move_clock(std::uint64_t nanoseconds) {
  const Replica::Driving driving(replica());
  replica().rounds().move_clock(nanoseconds);
}

void Stepper::run_tasks() {
  const Replica::Driving driving(replica());
  replica().rounds().run_tasks();
}

void Stepper::queue_heartbeats() { replica().rounds().queue_heartbeats(); }

void Stepper::collect_rent() {
  const Replica::Driving driving(replica());
  replica().rounds().collect_rent();
}

std::uint32_t Stepper::timer_rounds_per_advance() { return limits::kTimerRoundsPerAdvance; }

bool Stepper::is_answered(Ticket ticket) const {
  return replica().state().calls().owned().at(static_cast<u64>(ticket)).answer.has_value();
}

bool Stepper::has_due_timer() const {
  const SubnetState& state = replica().state();
  return std::ranges::any_of(state.roster().with(Need::alarm, state.time()),
                             [&](const Canister* canister) { return canister->is_timer_due(state.time()); });
}

std::optional<Principal> Stepper::receiver_of_system_work() const {
  const SubnetState& state = replica().state();
  for (const Message& message : state.queue().messages()) {
    if (first_origin(state, message.origin).kind == Origin::Kind::system) return message.to;
  }
  return std::nullopt;
}

bool Stepper::may_admission_change() const { return replica().state().roster().earliest(Need::admission).has_value(); }

Traffic Stepper::traffic() const {
  const SubnetState& state = replica().state();
  Traffic traffic;
  for (const Message& message : state.queue().messages()) {
    if (is_canisters_call(message)) traffic.calls.emplace_back(message.origin.caller, message.to);
    traffic.reaches_all |= message.is_for_management() && message.method != "raw_rand";
  }
  for (const Canister* canister : state.roster().with(Need::open_calls)) {
    for (const auto& [token, call] : canister->awaited_calls) traffic.calls.emplace_back(canister->id, call.callee);
    traffic.reaches_all |= !canister->stop_requests.empty();
  }
  return traffic;
}

}  // namespace tally::runtime
