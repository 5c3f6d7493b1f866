#include "tools/cli/session/operation.hpp"

#include "runtime/search/stepper.hpp"

namespace tally::cli {

Operation::Wait Operation::wait() const {
  switch (next_) {
    case Part::ask:
    case Part::submit: return has_caught_up_ ? Wait::nothing : Wait::earlier_work;
    case Part::collect: return Wait::answer;
    case Part::collect_rent: return Wait::tasks;
    // A canister that could not pay its rent has rejected its calls.
    case Part::end_advance:
    case Part::end_call: return Wait::all_messages;
    default: return Wait::nothing;
  }
}

void Operation::submit(Subnet& subnet) {
  ticket_ = subnet.try_submit(call_);
  if (!ticket_) throw Error("the subnet's ingress queue is full; await a call first");
}

void Operation::proceed(Subnet& subnet) {
  has_begun_ = true;
  const Part part = std::exchange(next_, Part::none);
  if (part == Part::query || (part == Part::ask && subnet.is_query(call_))) {
    response = subnet.query(call_);
  } else if (part == Part::ask || part == Part::submit) {
    submit(subnet);
    next_ = Part::end_call;
  } else if (part == Part::end_call) {
    response = subnet.abandon(ticket_.value());
  } else if (part == Part::start) {
    submit(subnet);
  } else if (part == Part::collect) {
    response = subnet.await(ticket_.value());
  } else if (part == Part::move_clock) {
    runtime::Stepper(subnet).move_clock(nanoseconds_);
    next_ = Part::collect_rent;
  } else if (part == Part::collect_rent) {
    runtime::Stepper(subnet).collect_rent();
    next_ = Part::end_advance;
  }
}

void Operation::catch_up(Subnet& subnet) {
  if (wait() != Wait::earlier_work) return;
  has_caught_up_ = true;
  if (next_ != Part::ask || subnet.queued_messages() == 0 || !subnet.is_query(call_)) subnet.run_due_timers();
}

void Operation::finish(Subnet& subnet) {
  catch_up(subnet);
  while (!is_done()) {
    if (wait() == Wait::all_messages) subnet.run();
    if (wait() == Wait::tasks) runtime::Stepper(subnet).run_tasks();
    proceed(subnet);
  }
}

}  // namespace tally::cli
